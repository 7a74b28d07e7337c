package overload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"anteroom/service/client"
)

const (
	notePath, noteText = "docs/note.md", "# Note\n\nThis tenant asks for little.\n"

	bystanderPause    = 100 * time.Millisecond
	bystanderPatience = 10 * time.Second
)

func (s *Sender) prepareBystander(ctx context.Context) error {
	return s.land(ctx, s.admin.Repository(bystanderTenant, "notes"), client.Edit(notePath, []byte(noteText)))
}

// watchBystander reads a small file and asks for health, again and again until done.
func (s *Sender) watchBystander(ctx context.Context, done <-chan struct{}) (slowest time.Duration, err error) {
	for {
		for _, ask := range []request{s.readNote, s.askHealth} {
			began := time.Now()
			patient, cancel := context.WithTimeout(ctx, bystanderPatience)
			err := ask(patient)
			cancel()
			if slowest = max(slowest, time.Since(began)); err != nil {
				return slowest, fmt.Errorf("a bystander was not served: %w", err)
			}
		}
		select {
		case <-done:
			return slowest, nil
		case <-time.After(bystanderPause):
		}
	}
}

func (s *Sender) readNote(ctx context.Context) error {
	note, err := s.bystander.Repository(bystanderTenant, "notes").Read(ctx, notePath, "")
	if err == nil && string(note.Content) != noteText {
		err = errors.New("a read gave another text")
	}
	return err
}

func (s *Sender) askHealth(ctx context.Context) error {
	health, err := s.bystander.WithToken(s.service.HealthSecret).Health(ctx)
	if err == nil && !health.OK {
		err = errors.New("health is not ok")
	}
	return err
}
