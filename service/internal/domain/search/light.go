package search

import (
	"slices"
	"strings"
	"unicode"
)

// lightWords make a question of a query, but do not say what it is about. "don" and the
// like are what is left of a contraction.
var lightWords = strings.Fields(`
	a an the this that these those some any each every other another such
	i me my we us our you your he him his she her it its they them their there here
	someone something anyone anything
	how what when where which who whom whose why whether
	am is are was were be been being do does did doing have has had having
	can cannot could may might must shall should will would
	aren couldn didn doesn don hasn haven isn shouldn wasn weren won wouldn
	about as at by for from in into of on onto to with
	and or but if so than then because while not no
	also just very really too yet please tell want need know
	如何 怎么 怎样 什么 为什 为何 哪里 哪个 哪些 可以 应该 是否 请问 我们 怎麼 怎樣 什麼 為什 哪裡 應該`)

// isLight is also true of what has a Chinese particle in it, and of hiragana, in which
// Japanese writes its particles and endings.
func isLight(term string) bool {
	return slices.Contains(lightWords, term) || strings.ContainsAny(term, "的吗嗎呢") ||
		!strings.ContainsFunc(term, func(r rune) bool { return !unicode.Is(unicode.Hiragana, r) })
}

// isClitic reports whether a token of text is the end of a word like "can't" or "team's".
func isClitic(text string, t token) bool {
	before, ok := strings.CutSuffix(text[:t.at], "'")
	if !ok {
		before, ok = strings.CutSuffix(before, "’")
	}
	return ok && before != "" && folded[before[len(before)-1]] != 0 && slices.Contains([]string{"s", "t", "d", "m", "ll", "re", "ve"}, t.text)
}
