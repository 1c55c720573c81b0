package gen

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// An Error is one value of an error table.
type Error struct {
	Desc protoreflect.EnumValueDescriptor
	Code wire.Code
	Key  string
}

var textKey = regexp.MustCompile(`^[\pL\pN_./:-]{1,128}$`)

// readErrors fills s.errors.
func (s *schema) readErrors(r *report) {
	read := func(enums protoreflect.EnumDescriptors) {
		for i := range enums.Len() {
			s.readErrorTable(r, enums.Get(i))
		}
	}
	for _, f := range s.files {
		read(f.Enums())
		eachMessage(f.Messages(), func(d protoreflect.MessageDescriptor) { read(d.Enums()) })
	}
	byCode := map[wire.Code]Error{}
	for _, e := range s.errors {
		if first, taken := byCode[e.Code]; taken {
			r.add(positionOf(e.Desc), "%s has the code 0x%08X, as has %s at %s; give it another number",
				e.Desc.Name(), uint32(e.Code), first.Desc.Name(), r.locate(positionOf(first.Desc)))
		}
		byCode[e.Code] = e
	}
}

func (s *schema) readErrorTable(r *report, enum protoreflect.EnumDescriptor) {
	table, isTable := ourOptions(enum)["errors"]
	var module uint64
	if isTable {
		module = part(table.Value, "module").Uint()
		if module > math.MaxUint8 || wire.ID(module<<24).Reserved() && !s.system {
			r.add(table.at, "%s is the error table of module %d; make the module 1 to 239", enum.Name(), module)
			return
		}
	}
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		entry, ok := ourOptions(value)["error"]
		if !ok {
			if isTable && value.Number() != 0 {
				r.add(positionOf(value), `%s is in an error table; add [(evenstep.error) = {type: LOGIC, key: "%s"}]`, value.Name(), strings.ToLower(string(value.Name())))
			}
			continue
		}
		errorType, key := part(entry.Value, "type").Enum(), part(entry.Value, "key").String()
		number := cmp.Or(int64(part(entry.Value, "number").Uint()), int64(value.Number()))
		switch {
		case !isTable:
			r.add(entry.at, "%s is an error, but %s is no error table; add option (evenstep.errors) = {module: N}", value.Name(), enum.Name())
		case errorType < 1 || errorType > protoreflect.EnumNumber(wire.System):
			r.add(entry.at, "%s has no type; make it ARGUMENT, LOGIC or SYSTEM", value.Name())
		case number < 1 || number > math.MaxUint16:
			r.add(entry.at, "%s has the number %d; make it 1 to 65535", value.Name(), number)
		case !textKey.MatchString(key):
			r.add(entry.at, `%s has the text key %q; use 1 to 128 letters, digits and _ . / : -, as in "shop.no_gold"`, value.Name(), key)
		default:
			s.errors = append(s.errors, Error{value, wire.Code(module)<<24 | wire.Code(errorType)<<16 | wire.Code(number), key})
		}
	}
}

// name returns what the error is called in Go and TypeScript: SHOP_ERROR_NO_GOLD
// of ShopError, like SHOP_NO_GOLD, is ErrShopNoGold.
func (e Error) name() string {
	name := "Err"
	for word := range strings.SplitSeq(strings.ToLower(string(e.Desc.Name())), "_") {
		switch word {
		case "", "err", "error":
		case "tls", "http", "id", "url":
			name += strings.ToUpper(word)
		default:
			name += strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return name
}

// errorsOf returns the errors that f declares.
func (s *schema) errorsOf(f protoreflect.FileDescriptor) []Error {
	var errors []Error
	for _, e := range s.errors {
		if e.Desc.ParentFile().Path() == f.Path() {
			errors = append(errors, e)
		}
	}
	return errors
}
