package legacy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

var errCount = errors.New("its count is negative or more than the message can hold")

// A layout is a message's fields in the order of their numbers.
type layout []field

type field struct {
	protoreflect.FieldDescriptor
	nested layout
}

// layoutOf takes the messages that d is inside of.
func layoutOf(d protoreflect.MessageDescriptor, inside []protoreflect.FullName) (layout, error) {
	if slices.Contains(inside, d.FullName()) {
		return nil, fmt.Errorf("%s contains itself, so its fields have no end", d.FullName())
	}
	var l layout
	for i := range d.Fields().Len() {
		f := field{FieldDescriptor: d.Fields().Get(i)}
		if oneof := f.ContainingOneof(); f.IsMap() || oneof != nil && !oneof.IsSynthetic() {
			return nil, fmt.Errorf("%s is a map or in a oneof, which has no fixed place; use a list or a plain field", f.FullName())
		}
		if f.Message() != nil {
			var err error
			if f.nested, err = layoutOf(f.Message(), append(inside, d.FullName())); err != nil {
				return nil, err
			}
			// Items that take no bytes would let a short message claim any number.
			if f.IsList() && !f.nested.takesBytes() {
				return nil, fmt.Errorf("%s is a list of messages without fields; use a count", f.FullName())
			}
		}
		l = append(l, f)
	}
	slices.SortFunc(l, func(a, b field) int { return cmp.Compare(a.Number(), b.Number()) })
	return l, nil
}

func (l layout) takesBytes() bool {
	return slices.ContainsFunc(l, func(f field) bool { return f.Message() == nil || f.IsList() || f.nested.takesBytes() })
}

func (l layout) read(r *reader, m protoreflect.Message) error {
	for _, f := range l {
		var err error
		v := m.NewField(f.FieldDescriptor)
		if f.IsList() {
			err = f.readList(r, v.List())
		} else {
			v, err = f.read(r, v)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name(), err)
		}
		m.Set(f.FieldDescriptor, v)
	}
	return nil
}

func (f field) readList(r *reader, list protoreflect.List) error {
	count, err := r.int(32)
	if err != nil {
		return err
	}
	if count < 0 || count > int64(len(r.rest))+1 {
		return errCount
	}
	for range count {
		item, err := f.read(r, list.NewElement())
		if err != nil {
			return err
		}
		list.Append(item)
	}
	return nil
}

// read returns one value. If that is a message, it fills empty.
func (f field) read(r *reader, empty protoreflect.Value) (protoreflect.Value, error) {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return empty, f.nested.read(r, empty.Message())
	case protoreflect.StringKind:
		v, err := r.string()
		return protoreflect.ValueOfString(v), err
	case protoreflect.BytesKind:
		v, err := r.string()
		return protoreflect.ValueOfBytes([]byte(v)), err
	case protoreflect.BoolKind:
		v, err := r.bool()
		return protoreflect.ValueOfBool(v), err
	case protoreflect.FloatKind:
		v, err := r.float(32)
		return protoreflect.ValueOfFloat32(float32(v)), err
	case protoreflect.DoubleKind:
		v, err := r.float(64)
		return protoreflect.ValueOfFloat64(v), err
	case protoreflect.EnumKind:
		v, err := r.int(32)
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(v)), err
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		v, err := r.int(32)
		return protoreflect.ValueOfInt32(int32(v)), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		v, err := r.uint(32)
		return protoreflect.ValueOfUint32(uint32(v)), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		v, err := r.uint(64)
		return protoreflect.ValueOfUint64(v), err
	default:
		v, err := r.int(64)
		return protoreflect.ValueOfInt64(v), err
	}
}

func (l layout) write(w *writer, m protoreflect.Message) error {
	for _, f := range l {
		var err error
		if v := m.Get(f.FieldDescriptor); f.IsList() {
			err = w.int(int64(v.List().Len()))
			for i := 0; i < v.List().Len() && err == nil; i++ {
				err = f.write(w, v.List().Get(i))
			}
		} else {
			err = f.write(w, v)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name(), err)
		}
	}
	return nil
}

func (f field) write(w *writer, value protoreflect.Value) error {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return f.nested.write(w, v)
	case string:
		return w.string(v)
	case []byte:
		return w.string(string(v))
	case bool:
		if v {
			return w.int(1)
		}
		return w.int(0)
	case float32:
		w.float(float64(v), 32)
	case float64:
		w.float(v, 64)
	case protoreflect.EnumNumber:
		return w.int(int64(v))
	case uint32, uint64:
		return w.uint(value.Uint())
	default:
		return w.int(value.Int())
	}
	return nil
}
