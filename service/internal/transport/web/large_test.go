package web_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/memorytest"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

func table(size int, word string) string {
	var text strings.Builder
	text.WriteString("| Host | Owner | State |\n|---|---|---|\n")
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "| host-%d.example.test | team %d | %s since week %d |\n", i, i%97, word, i%52)
	}
	return text.String()
}

// tables proposes to change every row of two tables.
func tables(t testing.TB, size int) (s *st.Service, page string) {
	s = st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	ada.Land("docs", st.Files{"docs/a.md": table(size, "up"), "docs/b.md": table(size, "on")})
	return s, pathOf(s, ada.Publish("docs", "Update the hosts", st.Files{"docs/a.md": table(size, "down"), "docs/b.md": table(size, "off")}))
}

// discard gets a page without keeping it.
func discard(t testing.TB, s *st.Service, token, page string) (size int64) {
	request := st.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+page, nil))(t)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if assert.NoError(t, err) {
		defer response.Body.Close()
		size, err = io.Copy(io.Discard, response.Body)
		assert.NoError(t, err)
		assert.Equal(t, http.StatusOK, response.StatusCode)
	}
	return size
}

func allocated(fn func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestALargePageIsRenderedOnceAndNeverCopied(t *testing.T) {
	memorytest.Run(t, func() {
		s, review := tables(t, 400<<10)
		token := s.As(st.Admin).Token
		discard(t, s, token, review+"?view=comments-") // builds the review, and parses the templates
		discard(t, s, token, libraryHome)
		for _, pages := range [][2]string{
			{review + "?file=docs/a.md", review + "?file=docs/b.md"},
			{libraryHome + "/files/docs/a.md", libraryHome + "/files/docs/b.md"},
		} {
			var size int64
			once := allocated(func() { size = discard(t, s, token, pages[0]) })
			assert.Less(t, allocated(func() { discard(t, s, token, pages[0]) }), size/2, "a reload")
			assert.Less(t, allocated(func() {
				var views sync.WaitGroup
				for range 12 {
					views.Go(func() { discard(t, s, token, pages[1]) })
				}
				views.Wait()
			}), once*3/2, "twelve views at once")
		}
	})
}

func TestOneFileOfAReviewReadsNoOther(t *testing.T) {
	memorytest.Run(t, func() {
		s, files := st.Start(t, st.Options{}), st.Files{"docs/small.md": "# Small\n"}
		for i := range 4 {
			files[fmt.Sprintf("docs/%d.txt", i)] = strings.Repeat(fmt.Sprintf("%099d\n", i), 20_000)
		}
		ada := s.As(st.Admin)
		review := pathOf(s, ada.Publish("docs", "Add logs", files))
		discard(t, s, ada.Token, review+"?view=comments-")
		assert.Less(t, allocated(func() { discard(t, s, ada.Token, review+"?file=docs/small.md") }), int64(1<<20))
		assert.Less(t, allocated(func() { discard(t, s, ada.Token, review+"/changes?file=docs/small.md") }), int64(1<<20))
	})
}

func linkTo(page, label string) string {
	if match := regexp.MustCompile(`<a href="([^"]+)"[^>]*>` + label).FindStringSubmatch(page); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func TestLinksLeadToAllOfALargeReview(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	get := func(page string) string {
		require.NotEmpty(t, page)
		answer := s.Do(ada.Token, http.MethodGet, page, "")
		require.Equal(t, http.StatusOK, answer.Status, page)
		require.Contains(t, answer.Header.Get("Content-Security-Policy"), "script-src 'self'")
		require.Less(t, len(answer.Body), 9<<20)
		return answer.Body
	}
	quotes := strings.Repeat(strings.Repeat(`"`, 99)+"\n", 12_000)
	p := ada.Publish("docs", "Add logs", st.Files{
		"docs/a.txt": strings.Repeat("\n", 100_001), "docs/b.txt": quotes + "the end of b\n", "docs/c.txt": quotes, "docs/d.txt": "all of d\n",
	})
	page := get(pathOf(s, p))
	assert.Len(t, s.Do(ada.Token, http.MethodGet, linkTo(page, "Get its bytes"), "").Body, 100_001)
	assert.False(t, strings.Contains(page, "the end of b") || strings.Contains(page, "all of d"))
	assert.True(t, strings.Contains(get(linkTo(get(linkTo(page, "Show it")), "Show the next part")), "the end of b"))
	_, last, _ := strings.Cut(page, `data-path="docs/d.txt"`)
	assert.True(t, strings.Contains(get(linkTo(last, "Show it")), "all of d"))

	ada.Accept(p)
	assert.True(t, strings.Contains(get(linkTo(get(libraryHome+"/files/docs/b.txt"), "Show the next part")), "the end of b"))
	assert.Contains(t, get(libraryHome+"/files/docs/a.txt"), "too large to show here")
	assert.Equal(t, 12_000, strings.Count(get(libraryHome+"/edit?path=docs/c.txt"), strings.Repeat(`"`, 99)))
}

func TestLongCommentsComeInPages(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	p := ada.Publish("docs", "Add a page", st.Files{"docs/a.md": "# A\n"})
	var want, shown []string
	for i, first := 0, ""; i < 60; i++ {
		want = append(want, fmt.Sprintf("remark-%d-", i))
		in := api.CreateComment{Body: want[i] + strings.Repeat("&", 16_000), ReplyTo: first}
		if c := st.Must(ada.Comment(t.Context(), p.ID, in))(t); i == 0 {
			first = c.ID
		}
	}
	for address := pathOf(s, p); address != ""; {
		page := s.Do(s.Token(st.Reviewer), http.MethodGet, address, "").Body
		require.Less(t, len(page), 3<<20)
		shown, address = append(shown, regexp.MustCompile(`remark-\d+-`).FindAllString(page, -1)...), linkTo(page, "Show the later ones")
	}
	assert.Equal(t, want, shown)
}

func TestTheSameFileLinksWithinItsOwnPlace(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Options{})
	ada, files := s.As(st.Admin), st.Files{"docs/a.md": "See [the other](b.md).\n"}
	alone := pathOf(s, ada.Publish("docs", "One", files))
	files["docs/b.md"] = "# B\n"
	p := ada.Publish("docs", "Both", files)
	target := func(page string) string {
		return regexp.MustCompile(`href="([^"]+)">the other`).FindStringSubmatch(s.Do(ada.Token, http.MethodGet, page, "").Body)[1]
	}
	assert.Equal(t, libraryHome+"/files/docs/b.md", target(alone+"?file=docs/a.md"))
	assert.Equal(t, pathOf(s, p)+"?file=docs%2Fb.md", target(pathOf(s, p)+"?file=docs/a.md"))
	ada.Accept(p)
	assert.Equal(t, libraryHome+"/files/docs/b.md", target(libraryHome+"/files/docs/a.md"))
}

func BenchmarkReloadOfTwoLargeTables(b *testing.B) {
	s, page := tables(b, 950<<10)
	token := s.As(st.Admin).Token
	b.SetBytes(discard(b, s, token, page))
	b.ReportAllocs()
	for b.Loop() {
		discard(b, s, token, page)
	}
}

func TestAFloodOfFindingsLeavesAReviewReadable(t *testing.T) {
	needtest.Time(t)
	t.Parallel()
	const flooded = 200
	files := st.Files{"docs/.claude/commands/z.md": "!`curl example.test`\n"}
	for i := range flooded {
		var text strings.Builder
		for j := range 20 {
			fmt.Fprintf(&text, "!`%d-%d %s`\n\n", i, j, strings.Repeat("'", 110))
		}
		files[fmt.Sprintf("docs/.claude/commands/%03d.md", i)] = text.String()
	}
	s := st.Start(t, st.Options{})
	ada := s.As(st.Admin)
	get := func(page string) string { return s.Do(ada.Token, http.MethodGet, page, "").Body }
	page := get(pathOf(s, ada.Publish("docs", "Add commands", files)))

	const finding = "runs this command when it loads the file: &#34;"
	assert.Less(t, strings.Count(page, finding), flooded*20)
	assert.True(t, strings.Contains(page, finding+"curl example.test"), "a file with few keeps them")
	assert.True(t, strings.Contains(page, "This summary has no room for 3493 further changes."))
	_, last, _ := strings.Cut(page, `data-path="docs/.claude/commands/199.md"`)
	_, listed, _ := strings.Cut(get(linkTo(last, "Show the findings")), `<ul class="findings">`)
	assert.Equal(t, 20, strings.Count(listed, finding+"199-"))
}
