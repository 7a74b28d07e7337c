// Package consent is the OAuth authorization server, up to the moment of a grant: which
// clients there are, what they ask, what a person answers, and the codes that carry the answer.
//
// It stores nothing. A client's id is its own signed record, and codes are in memory, so
// a restart only has a sign-in in progress begin again. It fetches nothing that a client names.
package consent

import (
	"time"

	"anteroom/service/internal/auth/identity"
	"anteroom/service/internal/domain/grants"
)

// What is kept in memory. One network cannot start devicesPerNetwork within DeviceTTL,
// so nobody pushes out a neighbour's code.
const (
	codesPerPerson, maxCodes      = 16, 2048
	devicesPerNetwork, maxDevices = 100, 4096
)

// Service answers clients, and the people whom they ask.
type Service struct {
	origin    string
	authority *identity.Authority
	grants    *grants.Service

	codes   *pending[*code]
	devices *pending[*device]

	registrations, deviceStarts, guesses, refreshes *rates
}

// New makes a Service for the service at origin.
func New(origin string, authority *identity.Authority, granted *grants.Service) *Service {
	return &Service{
		origin: origin, authority: authority, grants: granted,
		codes:   newPending[*code](codeMemory, codesPerPerson, maxCodes),
		devices: newPending[*device](DeviceTTL, devicesPerNetwork, maxDevices),

		registrations: newRates(100, 2*time.Second, "registrations from your address"),
		deviceStarts:  newRates(30, 10*time.Second, "device codes for your address"),
		guesses:       newRates(10, time.Minute, "wrong codes"),
		refreshes:     newRates(60, 2*time.Second, "refreshes of this grant"),
	}
}

func (s *Service) now() time.Time { return s.authority.Now() }
