// Package seen keeps in memory what requests show of one repository's checkouts and reads,
// until package inventory stores it. Nothing here waits for the disk, or fails a request.
package seen

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"anteroom/config/names"
)

// What one batch holds, in bytes. There are at most two.
const (
	MaxReadBytes     = 2 << 20
	MaxCheckoutBytes = 2 << 20
	// maxTokenBytes leaves room for other tokens' checkouts.
	maxTokenBytes = MaxCheckoutBytes / 4
	// saveBytes is the most that waits for the usual time of a save, as all repositories share the memory.
	saveBytes = 128 << 10
	// Memory is borrowed by the loanBytes.
	loanBytes = 4 << 10
	// What an item takes beside its strings.
	readCost, checkoutCost, nameCost = 96, 512, 16
)

// Day counts days in UTC since 1970.
type Day int32

const daySeconds = 24 * 60 * 60

// DayOf returns the day that a time is in.
func DayOf(t time.Time) Day { return Day(t.Unix() / daySeconds) }

func (d Day) String() string { return time.Unix(int64(d)*daySeconds, 0).UTC().Format(time.DateOnly) }

// Read is one path on one day.
type Read struct {
	Path string
	Day  Day
}

// Counted is a number of such reads.
type Counted struct {
	Read
	Count int64
}

// Checkout is what one checkout was last seen to hold. It is also the stored record.
type Checkout struct {
	Subject string `json:"subject"`
	Token   Token  `json:"token"`
	// Name is empty for a client that has none.
	Name     string   `json:"name,omitempty"`
	Projects []string `json:"projects"`
	Only     []string `json:"only,omitempty"`
	Revision string   `json:"revision"`
	Pinned   bool     `json:"pinned,omitempty"`
	// Files is a digest of its files, and Recall the newest recall there was when its plan was answered.
	Files  string    `json:"files"`
	Recall string    `json:"recall,omitempty"`
	At     time.Time `json:"at"`
}

// Token is enough of one to tell later whether it has ended.
type Token struct {
	ID        string    `json:"id"`
	Person    bool      `json:"person,omitempty"`
	Key       string    `json:"key"`
	IssuedAt  time.Time `json:"issued_at"`
	ExpiresAt time.Time `json:"expires_at"`
	LinkedAt  time.Time `json:"linked_at,omitzero"`
	Grant     string    `json:"grant,omitempty"`
}

// Key tells checkouts apart. A named one stays the same when its member gets a new token.
// One without a name is known only by its token and by what it asks for.
type Key struct{ Subject, Name, Token, Choice string }

// Key returns the checkout's key.
func (c *Checkout) Key() Key {
	if c.Name != "" {
		return Key{Subject: names.Fold(c.Subject), Name: c.Name}
	}
	return Key{Subject: names.Fold(c.Subject), Token: c.Token.ID, Choice: c.Choice()}
}

// Choice is equal for checkouts that ask for the same.
func (c *Checkout) Choice() string {
	return strings.Join(c.Projects, ",") + "/" + strings.Join(c.Only, ",")
}

// Bytes is about what the checkout takes, in memory or on disk.
func (c *Checkout) Bytes() int {
	bytes := checkoutCost + len(c.Subject)
	for _, list := range [][]string{c.Projects, c.Only} {
		for _, name := range list {
			bytes += nameCost + 2*len(name)
		}
	}
	return bytes
}

// Batch is what was seen between two saves.
type Batch struct {
	// Number counts a log's batches from 1.
	Number    uint64
	Reads     []Counted
	Checkouts map[Key]Checkout
	// Uncounted are the reads for which there was no room, and Forgot is when there last was none for a checkout.
	Uncounted map[Day]int64
	Forgot    time.Time

	readBytes, checkoutBytes int
	tokenBytes               map[string]int
	// loans give back the batch's memory.
	loans []func()
	// places has each read's index in Reads.
	places map[Read]int
}

// Log is safe for concurrent use. Its lock is held for one change to a map, or for a copy.
type Log struct {
	// Saving is held by whoever takes a batch, until they have stored it or failed to.
	Saving sync.Mutex
	// Filling gets a value when a batch should be stored early.
	Filling chan struct{}
	// Run tells this log's batch numbers from those of an earlier process.
	Run string

	mu          sync.Mutex
	number      uint64
	open, taken *Batch
	borrow      Lender
}

// A Lender counts memory until release, which is nil if there is none. It never waits.
type Lender func(bytes int64) (release func())

// New returns an empty Log.
func New(borrow Lender) *Log {
	return &Log{Filling: make(chan struct{}, 1), Run: rand.Text(), borrow: borrow}
}

func (l *Log) batch() *Batch {
	if l.open == nil {
		l.number++
		l.open = &Batch{Number: l.number, places: map[Read]int{}, Checkouts: map[Key]Checkout{}, Uncounted: map[Day]int64{}, tokenBytes: map[string]int{}}
	}
	return l.open
}

// grow finds memory for more bytes in the open batch, and asks for a save once that is large or has none.
func (l *Log) grow(b *Batch, more int) bool {
	bytes := b.readBytes + b.checkoutBytes + more
	for len(b.loans)*loanBytes < bytes {
		release := l.borrow(loanBytes)
		if release == nil {
			break
		}
		b.loans = append(b.loans, release)
	}
	fits := len(b.loans)*loanBytes >= bytes
	if !fits || bytes > saveBytes {
		select {
		case l.Filling <- struct{}{}:
		default:
		}
	}
	return fits
}

func (b *Batch) release() {
	if b != nil {
		for _, release := range b.loans {
			release()
		}
	}
}

// Read counts one read. It allocates only for a path's first in a batch.
func (l *Log) Read(path string, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b, read := l.batch(), Read{path, DayOf(now)}
	if at, ok := b.places[read]; ok {
		b.Reads[at].Count++
	} else if size := readCost + len(path); b.readBytes+size <= MaxReadBytes && l.grow(b, size) {
		read.Path = strings.Clone(path) // it may be part of a large request
		b.places[read], b.Reads, b.readBytes = len(b.Reads), append(b.Reads, Counted{read, 1}), b.readBytes+size
	} else {
		b.Uncounted[read.Day]++
	}
}

// Checkout notes what a checkout holds. Its lists must not change afterwards.
func (l *Log) Checkout(c Checkout) {
	c.Name = strings.Clone(c.Name)
	key, size := c.Key(), c.Bytes()
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.batch()
	if before, ok := b.Checkouts[key]; ok {
		size = max(0, size-before.Bytes())
	}
	if size > 0 && (b.tokenBytes[c.Token.ID]+size > maxTokenBytes || b.checkoutBytes+size > MaxCheckoutBytes || !l.grow(b, size)) {
		b.Forgot = c.At
		return
	}
	if b.Checkouts[key] = c; size > 0 {
		b.tokenBytes[c.Token.ID] += size
		b.checkoutBytes += size
	}
}

// Take returns the oldest batch that is not stored, or nil. It returns the same one until Stored is called.
func (l *Log) Take() *Batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken == nil {
		l.taken, l.open = l.open, nil
	}
	return l.taken
}

// Stored forgets the batch that was taken.
func (l *Log) Stored() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken.release()
	l.taken = nil
}

// Close gives back the memory of what could not be stored, and takes none again.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken.release()
	l.open.release()
	l.taken, l.open, l.borrow = nil, nil, func(int64) func() { return nil }
}

// Unsaved returns the batches that may not be stored yet, the older first. They do not change.
func (l *Log) Unsaved() (batches []*Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken != nil {
		batches = append(batches, l.taken)
	}
	if b := l.open; b != nil {
		batches = append(batches, &Batch{Number: b.Number, Reads: slices.Clone(b.Reads), Checkouts: maps.Clone(b.Checkouts), Uncounted: maps.Clone(b.Uncounted), Forgot: b.Forgot})
	}
	return batches
}
