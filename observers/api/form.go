package api

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Form is what a request's type declares.
type Form struct {
	Type           reflect.Type
	Fields         []Field
	values, upload []int // the fields of those types, if any
}

// Field is one value of a request: a field of its struct, or a [Param].
type Field struct {
	Param
	Type        reflect.Type // of one value
	Flag, Short string
	Enum        []string
	Required    bool
	Extra       bool // it is a Param, which always travels in the query
	index       []int
}

func formOf[Q any](params []Param) Form {
	form := Form{Type: reflect.TypeFor[Q]()}
	for _, f := range reflect.VisibleFields(form.Type) {
		switch name, options := jsonName(f); {
		case f.Type == reflect.TypeFor[Values]():
			form.values = f.Index
		case f.Type == reflect.TypeFor[Upload]():
			form.upload = f.Index
		case name != "":
			form.Fields = append(form.Fields, fieldOf(f, name, !strings.Contains(options, "omit")))
		}
	}
	for _, p := range params {
		field := Field{Param: p, Type: reflect.TypeFor[string](), Flag: flagName(p.Name), Extra: true, index: form.values}
		if p.Switch {
			field.Type = reflect.TypeFor[bool]()
		}
		form.Fields = append(form.Fields, field)
	}
	return form
}

// jsonName returns the name under which JSON has a field, or nothing if it has none.
func jsonName(f reflect.StructField) (name, options string) {
	name, options, _ = strings.Cut(f.Tag.Get("json"), ",")
	if name == "-" || !f.IsExported() || f.Anonymous && name == "" {
		return "", ""
	}
	return cmp.Or(name, f.Name), options
}

func fieldOf(f reflect.StructField, name string, required bool) Field {
	field := Field{Type: f.Type, Required: required, index: f.Index}
	field.Name, field.Help, field.Arg = name, f.Tag.Get("doc"), cmp.Or(f.Tag.Get("arg"), strings.ToUpper(name))
	field.Flag, field.Short, _ = strings.Cut(cmp.Or(f.Tag.Get("flag"), flagName(name)), ",")
	if words := f.Tag.Get("enum"); words != "" {
		field.Enum = strings.Split(words, ",")
	}
	if field.Type.Kind() == reflect.Pointer {
		field.Type = field.Type.Elem()
	}
	if field.Type.Kind() == reflect.Slice {
		field.Many, field.Type = true, field.Type.Elem()
	}
	field.Switch = field.Type.Kind() == reflect.Bool
	return field
}

func flagName(name string) string  { return strings.ReplaceAll(name, "_", "-") }
func queryName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// QueryName returns the field's name in a query string.
func (f Field) QueryName() string { return queryName(f.Name) }

// InBody reports whether the struct's fields travel as a JSON body.
func (form Form) InBody(method string) bool { return method == http.MethodPost && form.upload == nil }

// HasUpload reports whether the request has an [Upload].
func (form Form) HasUpload() bool { return form.upload != nil }

// SetUpload gives a request, through its pointer, its body.
func (form Form) SetUpload(request any, body Upload) {
	reflect.ValueOf(request).Elem().FieldByIndex(form.upload).Set(reflect.ValueOf(body))
}

// Missing reports whether the field is required, and is not set in the request that the pointer leads to.
func (f Field) Missing(request any) bool {
	return f.Required && reflect.ValueOf(request).Elem().FieldByIndex(f.index).IsZero()
}

// Set parses texts into the field of a request, through its pointer.
func (f Field) Set(request any, texts ...string) error {
	if !f.Many && len(texts) > 1 {
		return errors.New("it is given more than once")
	}
	if f.Many && f.Enum != nil {
		texts = strings.Split(strings.Join(texts, ","), ",")
	}
	parsed := reflect.MakeSlice(reflect.SliceOf(f.Type), len(texts), len(texts))
	for i, text := range texts {
		if f.Enum != nil {
			text = strings.ToLower(strings.TrimSpace(text))
			if !slices.Contains(f.Enum, text) {
				return fmt.Errorf("it must be one of %s", strings.Join(f.Enum, ", "))
			}
		}
		if err := parse(parsed.Index(i), text); err != nil {
			return err
		}
	}
	target := reflect.ValueOf(request).Elem().FieldByIndex(f.index)
	if f.Extra {
		if target.IsNil() {
			target.Set(reflect.ValueOf(Values{}))
		}
		target.Interface().(Values)[f.Name] = textsOf(parsed)
		return nil
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if !f.Many {
		parsed = parsed.Index(0)
	}
	target.Set(parsed)
	return nil
}

func parse(into reflect.Value, text string) error {
	var err error
	var wanted string
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = time.ParseDuration(text)
		wanted = "a duration, such as 90s or 24h"
	default:
		wanted, err = parseBasic(into, text)
	}
	if err != nil {
		return errors.New("it must be " + wanted) // the library's message repeats the text
	}
	return nil
}

func parseBasic(into reflect.Value, text string) (wanted string, err error) {
	switch {
	case into.Kind() == reflect.Bool:
		on, err := strconv.ParseBool(text)
		into.SetBool(on)
		return "true or false", err
	case into.CanInt():
		n, err := strconv.ParseInt(text, 10, into.Type().Bits())
		into.SetInt(n)
		return "a whole number", err
	case into.CanUint():
		n, err := strconv.ParseUint(text, 10, into.Type().Bits())
		into.SetUint(n)
		return "a whole number, 0 or more", err
	case into.CanFloat():
		n, err := strconv.ParseFloat(text, into.Type().Bits())
		into.SetFloat(n)
		return "a number", err
	}
	into.SetString(text)
	return "", nil
}

// query writes the part of a request that travels in the query string.
func (form Form) query(request reflect.Value, method string) url.Values {
	query := url.Values{}
	for _, f := range form.Fields {
		if value := request.FieldByIndex(f.index); !value.IsZero() && !form.InBody(method) {
			query[f.QueryName()] = textsOf(reflect.Indirect(value))
		}
	}
	if form.values != nil {
		for name, texts := range request.FieldByIndex(form.values).Interface().(Values) {
			query[queryName(name)] = texts
		}
	}
	return query
}

// textsOf is the inverse of [parse], for a value or a slice of them.
func textsOf(value reflect.Value) (texts []string) {
	if value.Kind() == reflect.Slice {
		for i := range value.Len() {
			texts = append(texts, textsOf(value.Index(i))...)
		}
		return texts
	}
	if marshaler, ok := value.Interface().(encoding.TextMarshaler); ok {
		if text, err := marshaler.MarshalText(); err == nil {
			return []string{string(text)}
		}
	}
	return []string{fmt.Sprint(value)}
}
