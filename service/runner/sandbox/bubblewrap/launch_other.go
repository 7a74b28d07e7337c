//go:build !linux

package bubblewrap

import (
	"context"
	"errors"

	"anteroom/service/runner/sandbox"
)

// Exec is never called on this system, because Provision fails first.
func (*box) Exec(context.Context, sandbox.Command) (sandbox.Process, error) {
	return nil, errors.ErrUnsupported
}
