package review_test

import (
	"fmt"
	"strings"
	"testing"

	"anteroom/service/api"
	"anteroom/service/internal/domain/library"
	"anteroom/service/internal/domain/proposal"
	"anteroom/service/internal/testkit/domaintest"
	st "anteroom/service/internal/testkit/servicetest"
)

func document(number, version int) string {
	return fmt.Sprintf("# Document %d\n\nVersion %d.\n\n%s", number, version, strings.Repeat("The release is prepared on Tuesday, and somebody else looks over the notes.\n", 30))
}

// BenchmarkCycle proposes, reviews and accepts one file.
func BenchmarkCycle(b *testing.B) {
	for _, c := range []struct {
		name           string
		files, folders int
		oldBase, adds  bool
	}{
		{name: "fresh base", files: 2000, folders: 40},
		{name: "old base", files: 2000, folders: 40, oldBase: true},
		{name: "one folder", files: 10_000, folders: 1},
		{name: "new files in one folder", files: 10_000, folders: 1, adds: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			d := domaintest.New(b, st.Options{})
			author, admin := d.Agent(st.Contributor), d.As(st.Admin)
			path := func(n int) string { return fmt.Sprintf("docs/%d/%d.md", n%c.folders, n) }
			for from := 0; from < c.files; from += proposal.MaxFiles {
				files := st.Files{}
				for n := range proposal.MaxFiles {
					files[path(from+n)] = document(from+n, 0)
				}
				d.Land("docs", files)
			}
			base, n := library.Repository(admin).Revision, 0
			cycle := func() {
				if n++; !c.oldBase {
					base = library.Repository(admin).Revision
				}
				changed := path(n % c.files)
				if c.adds {
					changed = path(c.files + n)
				}
				p, _, err := proposal.Create(b.Context(), author, api.CreateProposal{
					Project: "docs", Title: "Change", Base: base, Publish: true, Files: st.Edits(st.Files{changed: document(n, 1)}),
				}, "")
				st.Must(d.Conclude(admin, d.Decide(admin, st.Must(p, err)(b), api.Accept).ID, api.Accept))(b)
			}
			for c.oldBase && n < 300 {
				cycle()
			}
			b.ReportAllocs()
			for b.Loop() {
				cycle()
			}
		})
	}
}
