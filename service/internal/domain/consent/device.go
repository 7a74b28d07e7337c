package consent

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"math/big"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode"

	"anteroom/projection"
	"anteroom/service/api"
	"anteroom/service/internal/auth/identity"
)

const (
	// DeviceTTL is how long a person has to type a device's code, and to answer.
	DeviceTTL    = 10 * time.Minute
	pollInterval = 2 * time.Second

	// Without vowels, a code spells no word, and no letter looks like a digit.
	userCodeLetters = "BCDFGHJKLMNPQRSTVWXZ"
	userCodeLength  = 8
)

// A device is a client that waits for a person to answer in some browser.
type device struct {
	Ask
	secret string

	// The ticket's lock guards these too.
	ticket
	denied bool
	polled time.Time
}

// StartDevice gives a client a code to show to its person, and one to poll with.
func (s *Service) StartDevice(source netip.Addr, form url.Values) (none api.OAuthDevice, err error) {
	if err := once(form, "client_id", "scope"); err != nil {
		return none, err
	}
	client, err := s.client(form.Get("client_id"))
	if err != nil {
		return none, err
	}
	if !client.device {
		return none, projection.FailOAuth(projection.UnauthorizedClient, "This client did not register the grant type %s.", api.GrantTypeDevice)
	}
	ask, err := s.newAsk(client, form)
	if err != nil {
		return none, err
	}
	now := s.now()
	if err := s.deviceStarts.take(network(source), now); err != nil {
		return none, err
	}
	ask.Source, ask.At = source, now
	for {
		code, d := newUserCode(), &device{Ask: ask, secret: rand.Text()}
		if s.devices.add(network(source), code, d, now) {
			return api.OAuthDevice{
				DeviceCode: code + "." + d.secret, UserCode: code[:userCodeLength/2] + "-" + code[userCodeLength/2:],
				// There is no address with the code in it: a link is too easily sent to somebody else.
				VerificationURI: s.origin + "/device", ExpiresIn: int(DeviceTTL.Seconds()), Interval: int(pollInterval.Seconds()),
			}, nil
		}
	}
}

func newUserCode() string {
	code := make([]byte, userCodeLength)
	for i := range code {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(userCodeLetters)))) // never fails
		code[i] = userCodeLetters[n.Int64()]
	}
	return string(code)
}

// Device returns what the device asks whose code a person has typed.
func (s *Service) Device(person *identity.Caller, typed string) (Ask, error) {
	d, err := s.typedDevice(person, typed)
	if err != nil {
		return Ask{}, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.Ask, d.checkOpen()
}

// AllowDevice lets the device have what the person ticked, at its next poll.
func (s *Service) AllowDevice(ctx context.Context, person *identity.Caller, typed string, ticked Selection) error {
	d, err := s.typedDevice(person, typed)
	if err != nil {
		return err
	}
	approval, err := s.approve(ctx, person, d.Ask, "", ticked)
	if err != nil {
		return err
	}
	return d.answer(approval)
}

// DenyDevice tells the device no, at its next poll.
func (s *Service) DenyDevice(person *identity.Caller, typed string) error {
	d, err := s.typedDevice(person, typed)
	if err != nil {
		return err
	}
	return d.answer(nil)
}

// typedDevice charges a wrong code to the person and not to their address, so nobody uses up another's tries.
func (s *Service) typedDevice(person *identity.Caller, typed string) (d *device, err error) {
	code := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, typed)
	now := s.now()
	err = s.guesses.attempt(person.Subject, now, func() (wrong bool) {
		d, _ = s.devices.get(code, now)
		return d == nil
	})
	if err == nil && d == nil {
		err = invalid("No device waits with that code. Check it, or start again there: a code lasts %.0f minutes.", DeviceTTL.Minutes())
	}
	return d, err
}

func (d *device) checkOpen() error {
	if d.denied || d.approval != nil {
		return invalid("That code has been answered already. Start again on the device.")
	}
	return nil
}

// answer takes the first answer only. Without an approval, it is no.
func (d *device) answer(a *approval) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkOpen(); err != nil {
		return err
	}
	d.approval, d.denied = a, a == nil
	return nil
}

func (s *Service) pollDevice(ctx context.Context, form url.Values) (none api.OAuthTokens, err error) {
	if err := required(form, "device_code"); err != nil {
		return none, err
	}
	code, secret, _ := strings.Cut(form.Get("device_code"), ".")
	d, ok := s.devices.get(code, s.now())
	// One answer for both, or this would be a way to guess user codes.
	if !ok || subtle.ConstantTimeCompare([]byte(secret), []byte(d.secret)) != 1 {
		return none, projection.FailOAuth(projection.ExpiredToken, "The device code has expired, or is not ours. Start again.")
	}
	resource, err := s.checkBinding(d.Ask, form)
	if err != nil {
		return none, err
	}
	if err := d.poll(s.now()); err != nil {
		return none, err
	}
	return s.redeem(ctx, &d.ticket, resource)
}

// poll returns nil once the person has said yes.
func (d *device) poll(now time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	early := now.Sub(d.polled) < pollInterval/2 // the network may bring two polls closer together
	d.polled = now
	switch {
	case d.approval != nil:
		return nil
	case d.denied:
		return projection.FailOAuth(projection.AccessDenied, denied)
	case early:
		return projection.FailOAuth(projection.SlowDown, "Wait at least %.0f seconds between polls.", pollInterval.Seconds())
	}
	return projection.FailOAuth(projection.AuthorizationPending, "Nobody has answered yet.")
}
