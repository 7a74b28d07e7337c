package githttp

import (
	"cmp"
	"io"

	"anteroom/projection"
	"anteroom/routeallow"
	"anteroom/service/internal/domain/marketplace"
	"anteroom/service/internal/domain/registry"
)

const resultType = "application/x-git-upload-pack-result"

const unrelated = "None of your commits is in this history, which starts anew after a recall or a narrower scope.\n" +
	"If git pull now refuses to merge, clone again."

func (t transport) round(r *routeallow.Request, h *registry.Handle) (projection.Response, error) {
	derived, err := marketplace.Open(r.Context(), h, project(r))
	if err != nil {
		return projection.Response{}, err
	}
	in, err := read(r, h)
	if err != nil {
		return projection.Response{}, err
	}
	if len(in.Wants) == 0 {
		return projection.Git(resultType, nil), nil
	}
	offer, err := derived.Negotiate(in.Request)
	if err != nil {
		return projection.Response{}, err
	}
	out, packFollows := in.answer(offer)
	if !packFollows {
		return projection.Git(resultType, out), nil
	}
	pack, err := offer.Pack()
	if err != nil {
		return projection.Response{}, err
	}
	if in.sideBand && !in.quiet && offer.Unrelated {
		out.line("%c%s", messageBand, unrelated)
	}
	return t.send(r, out, pack, in.sideBand), nil
}

func (t transport) send(r *routeallow.Request, before packets, pack *marketplace.Pack, sideBand bool) projection.Response {
	failed := false
	return projection.Stream(resultType, func(w io.Writer) error {
		if _, err := w.Write(before); err != nil {
			return err
		}
		if !sideBand {
			return pack.Write(r.Context(), w)
		}
		var end packets
		err := pack.Write(r.Context(), &bandWriter{w: w})
		if failed = err != nil; failed {
			end.line("%c%s", failureBand, t.projector.Problem(r.ID, err).Text())
		}
		end.flush()
		_, ended := w.Write(end)
		return cmp.Or(err, ended)
	}).While(func() error {
		if failed {
			return nil // all that is left is to say why
		}
		return pack.Check()
	})
}

// answer is all that comes before the pack.
func (in *fetchRequest) answer(offer *marketplace.Offer) (out packets, packFollows bool) {
	if in.Deepens() {
		// libgit2 refuses these with a line end.
		for _, id := range offer.Shallow {
			out.add("shallow " + id.String())
		}
		for _, id := range offer.Unshallow {
			out.add("unshallow " + id.String())
		}
		out.flush()
	}
	if in.stage == wanted {
		return out, false
	}
	if len(offer.Common) == 0 {
		out.line("NAK")
		return out, in.stage == done
	}
	if !in.detailedAcks {
		out.line("ACK %s", offer.Common[0])
		return out, in.stage == done
	}
	for _, id := range offer.Common {
		out.line("ACK %s common", id)
	}
	last := offer.Common[len(offer.Common)-1]
	if in.stage == named {
		// The history is a line and a client names its newest commits first, so more rounds would teach nothing.
		out.line("ACK %s ready", last)
		out.line("NAK")
		if !in.noDone {
			return out, false
		}
	}
	out.line("ACK %s", last)
	return out, true
}
