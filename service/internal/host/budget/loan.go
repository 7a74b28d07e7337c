package budget

import "context"

// A Loan is memory that is held for minutes or hours, such as a terminal's. Such loans have
// a pool of their own, so that no request waits for one to end.
type Loan struct {
	share *Share
	bytes int64
}

// Borrow waits for a loan for as long as ctx lasts.
func (s *Share) Borrow(ctx context.Context, bytes int64) (*Loan, error) {
	bytes = s.budget.lasting.clamp(bytes)
	if err := s.budget.lasting.acquire(ctx, s, bytes); err != nil {
		return nil, err
	}
	return &Loan{s, bytes}, nil
}

// Raise makes the loan at least that large, if the memory is free.
func (l *Loan) Raise(to int64) bool {
	if to > l.bytes && l.share.budget.lasting.try(l.share, loans{to - l.bytes, 0}) {
		l.bytes = to
	}
	return to <= l.bytes
}

// Return ends the loan.
func (l *Loan) Return() { l.share.budget.lasting.release(l.share, loans{l.bytes, 1}) }
