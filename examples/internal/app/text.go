package app

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// MaxWord is the most bytes in a word.
const MaxWord = 1024

// Lower returns the form in which words are compared.
func Lower(word string) string { return norm.NFC.String(strings.ToLower(word)) }

var errNotText = errors.New("this is not UTF-8 text; save the file as UTF-8")

// decoded reads UTF-8, or UTF-16 with a byte order mark.
func decoded(file io.Reader) io.Reader {
	return transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
}

// ReadLines passes found the fields of each line in a file that has any.
func ReadLines(path string, found func(fields []string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(decoded(file))
	if errors.Is(err, encoding.ErrInvalidUTF8) || bytes.IndexByte(data, 0) >= 0 {
		return fmt.Errorf("%s: %w", path, errNotText)
	} else if err != nil {
		return err
	}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		number++
		fields := strings.Fields(norm.NFC.String(line))
		if len(fields) == 0 {
			continue
		}
		if err := found(fields); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		}
	}
	return nil
}

// ReadWords passes found each run of characters in a file that inWord accepts.
// The file is UTF-8, or UTF-16 with a byte order mark.
func ReadWords(path string, inWord func(rune) bool, found func(word string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text := bufio.NewReader(decoded(file))
	var word []byte
	for line := 1; ; {
		r, _, err := text.ReadRune()
		end := errors.Is(err, io.EOF)
		switch {
		case errors.Is(err, encoding.ErrInvalidUTF8), err == nil && r == 0:
			err = errNotText
		case err != nil && !end:
			return err
		case len(word) > MaxWord:
			err = fmt.Errorf("a word is longer than %d bytes", MaxWord)
		case !end && inWord(r):
			word = utf8.AppendRune(word, r)
		case len(word) > 0:
			err, word = found(string(word)), word[:0]
		default:
			err = nil
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", path, line, err)
		}
		if end {
			return nil
		}
		if r == '\n' {
			line++
		}
	}
}
