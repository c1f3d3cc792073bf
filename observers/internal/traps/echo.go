package traps

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/percolator/internal/web/urlkey"
)

// shortPage is the most words in which an echo of the URL can pass for content.
const shortPage = 500

// MayEcho reports whether a page may differ from others only by repeating its URL,
// as a calendar does its date and a shop the filters that were chosen.
// It asks for the page that key was found on only if that matters.
func MayEcho(key string, words int, foundOn func() string) bool {
	if words > shortPage {
		return false
	}
	if strings.Contains(key, "&") || strings.ContainsAny(urlkey.RequestTarget(key), "0123456789") && IsCalendar(key) {
		return foundOn() != ""
	}
	deep := strings.Count(key, "/") > 4
	if !deep && !strings.Contains(key, "?") {
		return false
	}
	parent := foundOn()
	grown := strings.HasPrefix(key, strings.TrimSuffix(parent, "/")) && parent != "" && len(parent) > len(urlkey.Origin(parent))+1
	return grown && (deep || strings.Contains(parent, "?"))
}

// dateWords are the names of months and weekdays, whole and cut to three letters.
var dateWords = func() (names []string) {
	for month := time.January; month <= time.December; month++ {
		names = append(names, month.String(), month.String()[:3], time.Weekday(month%7).String(), time.Weekday(month % 7).String()[:3])
	}
	return wordsOf(strings.Join(names, " "))
}()

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// WithoutEcho returns a page's text without the words of its URL and of its links, and for a calendar without any date.
func WithoutEcho(key string, blocks, linkTexts []string) string {
	echoed, isCalendar := map[string]bool{}, IsCalendar(key)
	for _, word := range wordsOf(urlkey.PercentDecode(urlkey.RequestTarget(key)) + " " + strings.Join(linkTexts, " ")) {
		echoed[word] = true
	}
	return strings.Join(slices.DeleteFunc(wordsOf(strings.Join(blocks, " ")), func(word string) bool {
		return echoed[word] || isCalendar && (word[0] >= '0' && word[0] <= '9' || slices.Contains(dateWords, word))
	}), " ")
}
