package service

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"anteroom/config"
)

const certificateRecheck = time.Second

// A certificate is read again from its files as they are renewed. While they do
// not make a pair, as between the two writes of a renewal, the last good one serves.
type certificate struct {
	config *config.Config
	log    *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
	failing bool
}

func newCertificate(cfg *config.Config, log *slog.Logger) (*certificate, error) {
	pair, err := cfg.KeyPair()
	if err != nil {
		return nil, fmt.Errorf("ANTEROOM_TLS_CERT_FILE: %w", err)
	}
	return &certificate{config: cfg, log: log, current: &pair, readAt: time.Now()}, nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) < certificateRecheck {
		return c.current, nil
	}
	pair, err := c.config.KeyPair()
	switch {
	case err != nil && !c.failing:
		c.log.Warn("the certificate's files cannot be used; the last good one still serves", "cause", err)
	case err == nil && !pair.Leaf.Equal(c.current.Leaf):
		c.current = &pair
		c.log.Info("the certificate was reloaded", "expires", pair.Leaf.NotAfter)
	}
	c.readAt, c.failing = time.Now(), err != nil
	return c.current, nil
}

func (c *certificate) expiry() time.Time {
	current, _ := c.get(nil) // never fails
	return current.Leaf.NotAfter
}
