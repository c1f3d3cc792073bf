package history

import (
	"bytes"
	"encoding/json"
	"strconv"

	"example.com/percolator/observers/api"
)

// Pair is a field's value before and after.
type Pair [2]Value

// Value is a text, a number or a truth value, and is the same in JSON. The zero Value is none, or null.
type Value struct {
	text   string // as JSON writes it, unless it is a text
	isText bool
}

// Text returns a text as a Value.
func Text(text string) Value { return Value{text, true} }

func textOrNone(text string) Value { return Value{text, text != ""} }

func numberOrNone(n int) Value {
	if n == 0 {
		return Value{}
	}
	return Value{text: strconv.Itoa(n)}
}

func truth(is bool) Value { return Value{text: strconv.FormatBool(is)} }

// AsText returns the value's text, if it is one.
func (v Value) AsText() (text string, ok bool) { return v.text, v.isText }

// String writes the value for people, on one line.
func (v Value) String() string {
	switch {
	case v.isText:
		return `"` + api.Inline(v.text) + `"`
	case v.text == "":
		return "none"
	}
	return v.text
}

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.isText:
		var encoded bytes.Buffer
		err := api.WriteJSON(&encoded, v.text)
		return encoded.Bytes(), err
	case v.text == "":
		return []byte("null"), nil
	}
	return []byte(v.text), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value{isText: data[0] == '"'}
	switch {
	case v.isText:
		return json.Unmarshal(data, &v.text)
	case string(data) != "null":
		v.text = string(data)
	}
	return nil
}
