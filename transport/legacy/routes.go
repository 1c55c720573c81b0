package legacy

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/wire"
)

// maxName bounds a name, in bytes.
const maxName = 64

type routes struct {
	in    map[string]*route
	out   map[wire.ID]*route
	names map[wire.ID]string // of in, for refusals
}

// A route is one direction of a Route.
type route struct {
	name, room string
	typ        *wire.Type
	codec      wire.Codec
	message    reflect.Type
	layout     layout
}

func newRoutes(c *Config) (routes, error) {
	r := routes{in: make(map[string]*route), out: make(map[wire.ID]*route), names: make(map[wire.ID]string)}
	for _, name := range []string{c.Heartbeat, c.Echo, c.Login, c.Error} {
		if name != "" && !validName(name) {
			return r, errBadName(name)
		}
	}
	own := slices.DeleteFunc([]string{c.Heartbeat, c.Echo, c.Login}, func(name string) bool { return name == "" })
	if slices.Sort(own); len(slices.Compact(slices.Clone(own))) != len(own) {
		return r, errors.New("the names of Heartbeat, Echo and Login must differ")
	}
	for _, given := range c.Routes {
		if !validName(given.Name) {
			return r, errBadName(given.Name)
		}
		if err := r.add(given, own); err != nil {
			return r, fmt.Errorf("the route %q: %w", given.Name, err)
		}
	}
	return r, nil
}

func validName(name string) bool {
	return name != "" && len(name) <= maxName && utf8.ValidString(name) && !strings.Contains(name, " ")
}

func errBadName(name string) error {
	return fmt.Errorf("%q is no name; use 1 to %d bytes of UTF-8 without a space", name, maxName)
}

func (r routes) add(given Route, own []string) error {
	if given.In == nil && given.Out == nil {
		return errors.New("it needs an In or an Out")
	}
	if given.In != nil {
		in, err := newRoute(given, given.In, wire.Request, wire.Notify)
		if err != nil {
			return fmt.Errorf("as its In, %w", err)
		}
		if r.in[in.name] != nil || slices.Contains(own, in.name) {
			return errors.New("the name already means something else from a client")
		}
		r.in[in.name], r.names[in.typ.ID] = in, in.name
	}
	if given.Out != nil {
		out, err := newRoute(given, given.Out, wire.Response, wire.Notify, wire.Sync)
		if err != nil {
			return fmt.Errorf("as its Out, %w", err)
		}
		if other := r.out[out.typ.ID]; other != nil {
			return fmt.Errorf("%s already goes out as %q", out.typ.Name, other.name)
		}
		r.out[out.typ.ID] = out
	}
	return nil
}

func newRoute(given Route, sample wire.Message, kinds ...wire.Kind) (*route, error) {
	typ := sample.WireType()
	_, isProto := sample.(proto.Message)
	switch {
	case !isProto || reflect.TypeOf(sample).Kind() != reflect.Pointer:
		return nil, fmt.Errorf("%T is not a protobuf message", sample)
	case !slices.Contains(kinds, typ.ID.Kind()):
		return nil, fmt.Errorf("%s (%v) cannot travel in that direction", typ.Name, typ.ID)
	case typ.Sealed:
		return nil, fmt.Errorf("%s is sealed, which a legacy client cannot do", typ.Name)
	case typ.Class == wire.Bulk:
		return nil, fmt.Errorf("%s is a bulk transfer, which a legacy client cannot do", typ.Name)
	}
	r := &route{name: given.Name, room: given.Room, typ: typ, codec: wire.CodecOf(sample), message: reflect.TypeOf(sample).Elem()}
	var err error
	r.layout, err = layoutOf(r.newMessage().ProtoReflect().Descriptor(), nil)
	return r, err
}

type protobuf interface {
	wire.Message
	proto.Message
}

func (r *route) newMessage() protobuf { return reflect.New(r.message).Interface().(protobuf) }

// decode turns a client's fields into a message.
func (r *route) decode(fields *reader) (wire.Message, error) {
	m := r.newMessage()
	if err := r.layout.read(fields, m.ProtoReflect()); err != nil {
		return nil, err
	}
	if !fields.finished() {
		return nil, errors.New("there is more after the last field")
	}
	return m, nil
}

// encode turns a body into fields for a client.
func (r *route) encode(fields *writer, body []byte) error {
	m := r.newMessage()
	codec := r.codec
	if r.typ.ID.Kind() == wire.Sync {
		codec = wire.Protobuf()
	}
	if err := codec.Decode(body, m); err != nil {
		return err
	}
	return r.layout.write(fields, m.ProtoReflect())
}
