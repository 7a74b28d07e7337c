//go:build !unix

package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// The service's guarantees about its data root rest on Unix system calls.
func (a *app) operatorCommands() []*cobra.Command { return nil }

func (a *app) explain(context.Context, *connection, *fileStatus) {}
