package wire

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A Checked message has rules, which the server applies before any handler sees
// it. `evenstep gen` writes the method for messages with rules or floats.
type Checked interface {
	Message
	// WireCheck returns the first rule that is broken, as made by [Invalid], or nil.
	WireCheck() *Error
}

// Invalid returns [ErrInvalidField] for a field that breaks a rule, such as
// "max". limit may be empty.
func Invalid(field, rule, limit string) *Error {
	err := &Error{Code: ErrInvalidField.Code, Key: ErrInvalidField.Key, Args: map[string]string{"field": field, "rule": rule}}
	if limit != "" {
		err.Args["limit"] = limit
	}
	return err
}

// InvalidIn returns err, from [Invalid], as the message around it reports it:
// within field, at index unless that is nil.
func InvalidIn(field string, index any, err *Error) *Error {
	switch index := index.(type) {
	case nil:
	case string:
		field += fmt.Sprintf("[%.32q]", index) // a client chose it
	default:
		field += fmt.Sprintf("[%v]", index)
	}
	if inner := err.Args["field"]; inner != "" {
		field += "." + inner
	}
	return err.With("field", field)
}

// Finite reports whether m holds no NaN and no infinity. Generated code uses
// it for protobuf's well-known types, which have no WireCheck.
func Finite(m proto.Message) bool { return finite(protoreflect.ValueOfMessage(m.ProtoReflect())) }

func finite(v protoreflect.Value) bool {
	ok := true
	switch x := v.Interface().(type) {
	case float32, float64:
		return !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case protoreflect.Message:
		x.Range(func(_ protoreflect.FieldDescriptor, v protoreflect.Value) bool { ok = finite(v); return ok })
	case protoreflect.Map:
		x.Range(func(_ protoreflect.MapKey, v protoreflect.Value) bool { ok = finite(v); return ok })
	case protoreflect.List:
		for i := 0; ok && i < x.Len(); i++ {
			ok = finite(x.Get(i))
		}
	}
	return ok
}
