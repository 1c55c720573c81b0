package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// floatHolders are the well-known types that can hide a NaN.
var floatHolders = []protoreflect.FullName{
	"google.protobuf.FloatValue", "google.protobuf.DoubleValue",
	"google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue",
}

// A checkSet holds the messages that get a WireCheck method.
type checkSet map[protoreflect.FullName]bool

// checked returns the messages that can travel and have a rule, however deep.
func (s *schema) checked() checkSet {
	var reachable []protoreflect.MessageDescriptor
	seen := map[protoreflect.FullName]bool{}
	var reach func(protoreflect.MessageDescriptor)
	reach = func(d protoreflect.MessageDescriptor) {
		if d == nil || seen[d.FullName()] || strings.HasPrefix(d.ParentFile().Path(), "google/protobuf/") {
			return
		}
		seen[d.FullName()], reachable = true, append(reachable, d)
		for i := range d.Fields().Len() {
			reach(valueOf(d.Fields().Get(i)).Message())
		}
	}
	for _, m := range s.messages {
		reach(m.desc)
	}
	// Messages may hold each other, so this goes round until nothing is added.
	set := checkSet{}
	for before := -1; before != len(set); {
		before = len(set)
		for _, d := range slices.Backward(reachable) {
			for i := 0; i < d.Fields().Len() && !set[d.FullName()]; i++ {
				field := d.Fields().Get(i)
				if rules := RulesOf(field); rules.Count.isSet() || rules.KeyLen.isSet() || set.checksValues(field, rules) {
					set[d.FullName()] = true
				}
			}
		}
	}
	return set
}

func (set checkSet) checksValues(field protoreflect.FieldDescriptor, rules Rules) bool {
	value := valueOf(field)
	if m := value.Message(); m != nil {
		return set[m.FullName()] || slices.Contains(floatHolders, m.FullName())
	}
	return isFloat(value.Kind()) && !rules.NonFinite || rules.Value.isSet() || rules.Len.isSet() || rules.Chars.isSet()
}

// A checkWriter writes the checks of one field.
type checkWriter struct {
	g     *protogen.GeneratedFile
	field *protogen.Field
	rules Rules
	index string // the variable for the place in a list or a map, while in its loop
}

// write takes the rules from d, since m has lost Evenstep's options.
func (set checkSet) write(g *protogen.GeneratedFile, d protoreflect.MessageDescriptor, m *protogen.Message) {
	g.P()
	g.P("// WireCheck returns the first of the schema's rules that the message breaks.")
	g.P("func (x *", m.GoIdent, ") WireCheck() *", wirePackage.Ident("Error"), " {")
	g.P("if x == nil {\nreturn nil\n}")
	for i, field := range m.Fields {
		w := checkWriter{g: g, field: field, rules: RulesOf(d.Fields().Get(i))}
		w.write(set.checksValues(field.Desc, w.rules))
	}
	g.P("return nil\n}")
}

func (w *checkWriter) write(values bool) {
	getter, _ := w.field.MethodName("Get")
	get := "x." + getter + "()"
	w.span("len("+get+")", "_count", w.rules.Count)
	switch d := w.field.Desc; {
	case !values && !w.rules.KeyLen.isSet():
	case d.Cardinality() == protoreflect.Repeated:
		w.index = "i"
		if values {
			w.g.P("for i, v := range ", get, " {")
		} else {
			w.g.P("for i := range ", get, " {")
		}
		w.span("len(i)", "_key_len", w.rules.KeyLen)
		if values {
			w.value("v")
		}
		w.g.P("}")
	case d.HasPresence() && d.Message() == nil:
		w.g.P("if ", w.present(), " {")
		w.value(get)
		w.g.P("}")
	default:
		w.value(get)
	}
}

// present returns the condition under which the field is set.
func (w *checkWriter) present() string {
	if has, _ := w.field.MethodName("Has"); has != "" {
		return "x." + has + "()"
	}
	if oneof := w.field.Oneof; oneof != nil && !oneof.Desc.IsSynthetic() {
		return fmt.Sprintf("_, ok := x.%s.(*%s); ok", oneof.GoName, w.g.QualifiedGoIdent(w.field.GoIdent))
	}
	return "x." + w.field.GoName + " != nil"
}

func (w *checkWriter) value(v string) {
	value := valueOf(w.field.Desc)
	switch m := value.Message(); {
	case m != nil && slices.Contains(floatHolders, m.FullName()):
		w.refuse(v+" != nil && !"+w.name(wirePackage, "Finite")+"("+v+")", "finite", "")
	case m != nil:
		w.g.P("if err := ", v, ".WireCheck(); err != nil {")
		w.g.P("return ", wirePackage.Ident("InvalidIn"), "(", strconv.Quote(string(w.field.Desc.Name())), ", ", cmp.Or(w.index, "nil"), ", err)\n}")
	case isFloat(value.Kind()) && !w.rules.NonFinite:
		w.refuse(fmt.Sprintf("f := float64(%s); %s(f) || %s(f, 0)", v, w.name("math", "IsNaN"), w.name("math", "IsInf")), "finite", "")
	}
	w.span(v, "", w.rules.Value)
	w.span("len("+v+")", "_len", w.rules.Len)
	if w.rules.Chars.isSet() {
		w.span(w.name("unicode/utf8", "RuneCountInString")+"("+v+")", "_chars", w.rules.Chars)
	}
}

func (w *checkWriter) name(from protogen.GoImportPath, name string) string {
	return w.g.QualifiedGoIdent(from.Ident(name))
}

func (w *checkWriter) span(measure, suffix string, r Range) {
	if suffix != "" {
		measure = "int64(" + measure + ")" // a limit need not fit a 32-bit int
	}
	if r.HasMin() {
		w.refuse(measure+" < "+number(r.Min), "min"+suffix, number(r.Min))
	}
	if r.HasMax() {
		w.refuse(measure+" > "+number(r.Max), "max"+suffix, number(r.Max))
	}
}

func (w *checkWriter) refuse(condition, rule, limit string) {
	field, invalid := w.field.Desc.Name(), w.name(wirePackage, "Invalid")
	err := fmt.Sprintf("%s(%q, %q, %q)", invalid, field, rule, limit)
	if w.index != "" {
		err = fmt.Sprintf(`%s(%q, %s, %s("", %q, %q))`, w.name(wirePackage, "InvalidIn"), field, w.index, invalid, rule, limit)
	}
	w.g.P("if ", condition, " {\nreturn ", err, "\n}")
}

// number writes x as a schema's author would.
func number(x float64) string {
	if -maxExact <= x && x <= maxExact {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
