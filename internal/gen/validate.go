package gen

import (
	"math"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// validate fills s.messages and reports what protobuf allows but Evenstep
// does not.
func (s *schema) validate(r *report) {
	s.readFileOptions(r)
	s.readErrors(r)
	byID := map[wire.ID]*message{}
	for _, f := range s.files {
		if !s.system {
			checkFileNames(r, f)
		}
		checkFieldTypes(r, f.Extensions())
		eachMessage(f.Messages(), func(d protoreflect.MessageDescriptor) {
			checkFieldTypes(r, d.Fields())
			checkFieldTypes(r, d.Extensions())
			m := readMessage(d)
			if !s.checkOptions(r, m) {
				return
			}
			if first, taken := byID[m.id]; taken {
				r.add(m.options["id"], "%s has the id %v, as has %s at %s; give it another action",
					m.name(), m.id, first.name(), r.locate(first.options["id"]))
				return
			}
			byID[m.id] = m
			s.messages = append(s.messages, m)
		})
	}
	for _, m := range s.messages {
		pair(r, m, byID)
	}
}

// checkFileNames keeps a game's names apart from the system's: protobuf's
// global registry would panic at start-up on a clash.
func checkFileNames(r *report, f protoreflect.FileDescriptor) {
	if f.Package() == systemPackage {
		r.add(positionOf(f, filePackageField), "the package %s belongs to Evenstep; name yours after your game", systemPackage)
	} else if strings.HasPrefix(f.Path(), systemFolder) {
		r.add(position{f.Path(), 1, 1}, "the folder %s belongs to Evenstep; move this file out of it", systemFolder)
	}
}

// checkFieldTypes refuses the types of options.proto, for which no code is
// ever generated, and rules that do not fit.
func checkFieldTypes(r *report, fields interface {
	Len() int
	Get(int) protoreflect.FieldDescriptor
}) {
	for i := range fields.Len() {
		field := fields.Get(i)
		if field.ContainingMessage().IsMapEntry() {
			continue // has no position; the map field speaks for it
		}
		checkRules(r, field)
		value := valueOf(field)
		for _, t := range []protoreflect.Descriptor{value.Message(), value.Enum()} {
			if t != nil && isOurs(t) {
				r.add(positionOf(field), "%s is only for options; declare a type of your own for %s", t.FullName(), field.Name())
			}
		}
	}
}

// checkOptions reports whether m has an id that is well formed.
func (s *schema) checkOptions(r *report, m *message) bool {
	idAt, hasID := m.options["id"]
	if !hasID {
		for name, at := range m.options {
			switch name {
			case "sealed", "since":
				name += " option"
			case "until", "idempotent":
				name = "setting of " + name
			}
			r.add(at, "%s has a %s but no id; add option (evenstep.id)", m.name(), name)
		}
		return false
	}
	if at, ok := m.options["rate"]; ok && (!(m.rate.PerSecond > 0) || math.IsInf(m.rate.PerSecond, 0)) {
		r.add(at, "%s has a rate of %v a second; set per_second to a finite number above 0, or remove the rate", m.name(), m.rate.PerSecond)
	}
	if m.json && m.id.Kind() == wire.Sync {
		r.add(m.options["codec"], "%s is a view, whose changes travel as protobuf fields; remove its codec", m.name())
	}
	if m.id.Reserved() && !s.system {
		r.add(idAt, "%s has the id %v, whose module %d belongs to Evenstep; make the top byte 1 to 239 (0x01 to 0xEF)", m.name(), m.id, m.id.Module())
	}
	if kind := m.id.Kind(); kind < wire.Request || kind > wire.Sync {
		r.add(idAt, "%s has the id %v, whose kind is %d; end it in 01 (request), 02 (response), 03 (notify) or 04 (view)", m.name(), m.id, kind)
		return false
	}
	checkDelivery(r, m)
	s.checkContract(r, m)
	return true
}

// pair links a request to its response.
func pair(r *report, m *message, byID map[wire.ID]*message) {
	switch m.id.Kind() {
	case wire.Request:
		want := m.id.WithKind(wire.Response)
		m.response = byID[want]
		if m.response == nil {
			r.add(m.options["id"], "the request %s has no response; add a message with the id %v, or make this a notify (%v)", m.name(), want, m.id.WithKind(wire.Notify))
		} else if m.json != m.response.json {
			// A client's call has one codec for both directions.
			r.add(m.response.options["id"], "%s and %s have different codecs; give both the same", m.name(), m.response.name())
		} else if m.response.since > m.since {
			r.add(m.response.options["since"], "%s is newer than its request %s, whose callers could not read it; give both the same since", m.response.name(), m.name())
		} else if m.response.until != "" && m.response.until != m.until {
			r.add(m.response.options["until"], "%s works for as long as its request does; put until on %s", m.response.name(), m.name())
		}
	case wire.Response:
		if want := m.id.WithKind(wire.Request); byID[want] == nil {
			r.add(m.options["id"], "the response %s has no request; add a message with the id %v, or make this a notify (%v)", m.name(), want, m.id.WithKind(wire.Notify))
		}
	}
}
