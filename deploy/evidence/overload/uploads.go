package overload

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"net/http"

	"anteroom/service/api"
	"anteroom/service/client"
)

const (
	uploaders        = 20
	uploadingTenants = 5
	filesPerUpload   = 8
)

func uploader(i int) string { return fmt.Sprintf("person-%02d@example.test", i) }

// upload is a proposal of files that no compression makes smaller than their
// randomness: texts and pictures of noise.
type upload struct {
	body []byte
	// last is the content of its last file, which is at lastPath.
	last     []byte
	lastPath string
}

func newUpload(number, size int) upload {
	var u upload
	random := rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)})
	in := api.CreateProposal{Project: project, Title: "Upload", Publish: true}
	for i := range filesPerUpload {
		if name := fmt.Sprintf("docs/upload-%d/%d", number, i); i%2 == 0 {
			u.lastPath, u.last = name+".txt", noiseText(random, size/filesPerUpload)
		} else {
			u.lastPath, u.last = name+".png", noisePicture(random, base64.StdEncoding.DecodedLen(size/filesPerUpload))
		}
		in.Files = append(in.Files, client.Edit(u.lastPath, u.last))
	}
	u.body, _ = json.Marshal(in) // it holds only strings
	return u
}

func noiseText(random *rand.ChaCha8, size int) (text []byte) {
	for line := make([]byte, 57); len(text) < size; {
		_, _ = random.Read(line) // it never fails
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return text
}

func noisePicture(random *rand.ChaCha8, size int) []byte {
	side := int(math.Sqrt(float64(size)))
	picture := image.NewGray(image.Rect(0, 0, side, side))
	_, _ = random.Read(picture.Pix) // it never fails
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture) // nor does a buffer
	return file.Bytes()
}

func uploads(_ context.Context, s *Sender) (_ round, err error) {
	var tokens [uploaders]string
	for i := range tokens {
		if tokens[i], err = s.service.Token(uploader(i)); err != nil {
			return nil, err
		}
	}
	made := 0
	return func() (requests []request) {
		// No tenant is sent the same bytes twice. Tenants share them, to spare the sender's memory.
		var u upload
		for i, token := range tokens {
			if i%uploadingTenants == 0 {
				u = newUpload(made, s.size(30e6))
				made++
			}
			requests = append(requests, s.upload(busyTenant(i%uploadingTenants), token, u))
		}
		return requests
	}, nil
}

// upload sends a proposal, and reads one of its files back.
func (s *Sender) upload(tenant, token string, u upload) request {
	return func(ctx context.Context) error {
		address := s.service.URL + "/api/v1/tenants/" + tenant + "/repositories/uploads/proposals"
		r, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(u.body))
		if err != nil {
			return err
		}
		r.Header.Set("Content-Type", "application/json")
		answer, err := s.fetch(r, token)
		if err != nil {
			return err
		}
		var proposal api.Proposal
		if json.Unmarshal(answer, &proposal) != nil || proposal.State != api.Published || len(proposal.Files) != filesPerUpload {
			return fmt.Errorf("the proposal is %q with %d of %d files", proposal.State, len(proposal.Files), filesPerUpload)
		}
		stored, err := s.admin.Repository(tenant, "uploads").ProposedFile(ctx, proposal.ID, u.lastPath)
		if err == nil && !bytes.Equal(stored, u.last) {
			err = fmt.Errorf("%s is not what was sent", u.lastPath)
		}
		return err
	}
}
