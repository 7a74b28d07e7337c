package overload

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"

	"anteroom/service/client"
)

// viewingTenants share the views, so that one rendering cannot serve them all.
const viewingTenants = 3

// table is a Markdown table of which no two cells are alike.
type table struct {
	path string
	// after differs from before in one cell of every tenth row.
	before, after []byte
	// lastKey begins the last row that changes, and lastChange is its new cell.
	lastKey, lastChange string
}

func newTable(number, size int) table {
	const columns = 8
	random := rand.New(rand.NewPCG(1, uint64(number)))
	cell := func() string { return fmt.Sprintf("p%09x", random.Uint64()>>28) }
	head := "# Parts\n\n| Part | Maker | Batch | Bin | Order | Invoice | Route | Seal |\n|---|---|---|---|---|---|---|---|\n"
	t := table{path: fmt.Sprintf("docs/parts-%d.md", number), before: []byte(head), after: []byte(head)}
	for row := 0; len(t.before) < size; row++ {
		key := cell()
		t.before, t.after = append(t.before, "| "+key...), append(t.after, "| "+key...)
		for column := 1; column < columns; column++ {
			before := cell()
			after := before
			if row%10 == 0 && column == 1+row%(columns-1) {
				after = cell()
				t.lastKey, t.lastChange = key, after
			}
			t.before, t.after = append(t.before, " | "+before...), append(t.after, " | "+after...)
		}
		t.before, t.after = append(t.before, " |\n"...), append(t.after, " |\n"...)
	}
	return t
}

// lastCell is on a page only if the table was rendered to its end.
func (t table) lastCell() string { return t.lastKey + "</td>" }

// view fetches a page, which must be whole and hold the wanted texts.
func (s *Sender) view(path string, wanted ...string) request {
	wanted = append(wanted, "</html>")
	return func(ctx context.Context) error {
		r, err := http.NewRequestWithContext(ctx, http.MethodGet, s.service.URL+path, nil)
		if err != nil {
			return err
		}
		page, err := s.fetch(r, s.adminToken)
		if err != nil {
			return err
		}
		for _, text := range wanted {
			if !bytes.Contains(page, []byte(text)) {
				return fmt.Errorf("a page of %d bytes lacks %q", len(page), text)
			}
		}
		return nil
	}
}

// PrepareReview opens a review of two 1 MB tables in one of the busy tenants, and
// returns a function that views it once. Several may call that at a time.
func (s *Sender) PrepareReview(ctx context.Context, tenant int) (view func(context.Context) error, err error) {
	r := s.admin.Repository(busyTenant(tenant), "review")
	first, second := newTable(0, s.size(1e6)), newTable(1, s.size(1e6))
	if err := s.land(ctx, r, client.Edit(first.path, first.before), client.Edit(second.path, second.before)); err != nil {
		return nil, err
	}
	review, err := openReview(ctx, r, client.Edit(first.path, first.after), client.Edit(second.path, second.after))
	// A page that is long may leave its second file to a link.
	return s.view("/reviews/"+review.ID, first.lastCell(), first.lastChange, second.path), err
}

func reviewViews(ctx context.Context, s *Sender) (round, error) {
	var views []request
	for tenant := range viewingTenants {
		view, err := s.PrepareReview(ctx, tenant)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return repeat(12, views...), nil
}

func libraryViews(ctx context.Context, s *Sender) (round, error) {
	t := newTable(2, s.size(1e6))
	var views []request
	for i := range viewingTenants {
		tenant := busyTenant(busyTenants - 1 - i)
		if err := s.land(ctx, s.admin.Repository(tenant, "library"), client.Edit(t.path, t.before)); err != nil {
			return nil, err
		}
		views = append(views, s.view("/library/"+tenant+"/library/files/"+t.path, t.lastCell()))
	}
	return repeat(32, views...), nil
}
