package dataroot

import (
	"context"
	"log/slog"
)

// Option changes how Open or Restore works.
type Option func(*settings)

type settings struct {
	mapBytes int

	migrations []Migration
	// stopped returns an error once migrating should stop.
	stopped func() error
	log     *slog.Logger
	// One transaction of a migration ends at whichever of these comes first.
	batchRecords, batchBytes int
}

func newSettings(options []Option) *settings {
	s := &settings{mapBytes: defaultMapBytes, batchRecords: 1000, batchBytes: 4 << 20}
	WithMigrations(context.Background(), slog.New(slog.DiscardHandler), nil)(s)
	for _, option := range options {
		option(s)
	}
	return s
}

// WithMigrations lets data of an older format be opened and restored, and logs
// the progress. When ctx ends, migrating stops after the current transaction.
func WithMigrations(ctx context.Context, log *slog.Logger, migrations []Migration) Option {
	return func(s *settings) { s.stopped, s.log, s.migrations = ctx.Err, log, migrations }
}
