package server

import (
	"encoding"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/percolator/internal/web/urlkey"
)

// Key is the key of a page. Decoding turns a typed URL into one.
type Key string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(typed []byte) error {
	key, err := urlkey.Parse(string(typed))
	*k = Key(key)
	return err
}

// parameter is a field of a request, named by its JSON tag. It is required
// unless the tag says to omit it.
type parameter struct {
	reflect.StructField
	name     string
	required bool
}

// parameters carry a request in a query string.
type parameters []parameter

func parametersOf(request reflect.Type) (all parameters) {
	for _, field := range reflect.VisibleFields(request) {
		if !field.Anonymous {
			name, omit, _ := strings.Cut(field.Tag.Get("json"), ",")
			all = append(all, parameter{field, name, omit == ""})
		}
	}
	return all
}

func (all parameters) encode(request reflect.Value) url.Values {
	query := url.Values{}
	for _, p := range all {
		field := request.FieldByIndex(p.Index)
		if field.IsZero() {
			continue
		}
		if field = reflect.Indirect(field); field.Type() == reflect.TypeFor[[]string]() {
			query[p.name] = field.Interface().([]string)
		} else {
			query.Set(p.name, fmt.Sprint(field))
		}
	}
	return query
}

func (all parameters) decode(query url.Values, request reflect.Value) error {
	for name := range query {
		if !slices.ContainsFunc(all, func(p parameter) bool { return p.name == name }) {
			return invalid("unknown parameter %.40q", name)
		}
	}
	for _, p := range all {
		field := request.FieldByIndex(p.Index)
		if err := setField(field, query[p.name]); err != nil {
			return invalid("%s: %v", p.name, err)
		}
		if p.required && field.IsZero() {
			return invalid("the parameter %s is required", p.name)
		}
	}
	return nil
}

// setField takes an empty value as absent, as a form sends it, except in a list.
func setField(field reflect.Value, values []string) error {
	switch {
	case len(values) == 0:
		return nil
	case field.Type() == reflect.TypeFor[*[]string]():
		field.Set(reflect.ValueOf(&values))
		return nil
	case len(values) > 1:
		return errors.New("it is given more than once")
	case values[0] == "":
		return nil
	case field.Kind() == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	return setValue(field, values[0])
}

func setValue(field reflect.Value, text string) error {
	if parser, ok := field.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return parser.UnmarshalText([]byte(text))
	}
	switch field.Kind() {
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("it must be true or false")
		}
		field.SetBool(on)
	case reflect.Int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("it must be a whole number")
		}
		field.SetInt(int64(n))
	case reflect.Uint64:
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("it must be a whole number, 0 or more")
		}
		field.SetUint(n)
	default:
		field.SetString(text)
	}
	return nil
}
