package runs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/domain/registry"
	st "anteroom/service/internal/testkit/servicetest"
)

// window opens a run's terminal, and returns what sends an input and waits until it is handled.
func (f *fixture) window(h *registry.Handle, id string) func(api.TerminalInput) {
	serve, refused := st.Must(f.runs.Watch(f.t.Context(), h, id))(f.t), make(chan *api.Fault, 1)
	s := &socket[api.TerminalInput, api.Frame]{in: make(chan api.TerminalInput), peer: func(frame api.Frame) {
		if frame.Refused != nil {
			refused <- frame.Refused
		}
	}}
	go serve(s)
	return func(in api.TerminalInput) {
		s.in <- in
		s.in <- api.TerminalInput{Key: "NoSuchKey"}
		assert.Equal(f.t, projection.InvalidRequest, (<-refused).Code)
	}
}

func TestOnlyTheDriversWindowSizesTheTerminal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, st.Options{})
	f.connect()
	wide := func(cols int) api.TerminalInput {
		return api.TerminalInput{Size: &api.TerminalSize{Cols: cols, Rows: 24}}
	}
	id := st.Must(f.request(f.As(st.Contributor), api.OneShot))(t).ID
	admin, owner := f.window(f.As(st.Admin), id), f.window(f.As(st.Contributor), id)
	owner(wide(100))
	admin(wide(40))
	assert.NoError(t, f.approve(f.As(st.Admin), id))
	st.Eventually(t, "the command", func() bool { return len(f.ordered(api.VerbExec)) == 1 })
	assert.Equal(t, 100, f.ordered(api.VerbExec)[0].Size.Cols)

	resizedTo := func(cols int) {
		st.Eventually(t, "the resize", func() bool {
			orders := f.ordered(api.VerbResize)
			return len(orders) > 0 && orders[len(orders)-1].Size.Cols == cols
		})
	}
	owner(wide(110))
	f.window(f.As(st.Contributor), id)(wide(41)) // the owner's phone
	admin(wide(42))
	resizedTo(110)
	admin(wide(120))
	admin(api.TerminalInput{Key: "ArrowUp"})
	owner(wide(43))
	resizedTo(120)
	for _, order := range f.ordered(api.VerbResize) {
		assert.GreaterOrEqual(t, order.Size.Cols, 100)
	}
	st.Eventually(t, "the key", func() bool { return len(f.ordered(api.VerbInput)) == 1 })
	assert.Equal(t, "\x1b[A", string(f.ordered(api.VerbInput)[0].Input))
}
