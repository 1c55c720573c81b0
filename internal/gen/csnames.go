package gen

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// csMembers are what every generated class declares or inherits.
var csMembers = []string{
	"Clear", "ClearFields", "Clone", "CopyFrom", "Equals", "Finalize", "GetHashCode", "GetType", "MemberwiseClone",
	"MergeFrom", "Parse", "ReadField", "ReferenceEquals", "ToByteArray", "ToString", "Types", "WireCodec", "WireType",
	"WriteFields", "WriteTo",
}

// A csScope is the names that are taken in one namespace, class or enum.
type csScope map[string]bool

func newCSScope(taken ...string) csScope {
	scope := csScope{}
	for _, name := range taken {
		scope[strings.TrimPrefix(name, "@")] = true
	}
	return scope
}

// newCSTypeScope also takes var, since a type of that name would replace the keyword.
func newCSTypeScope() csScope { return newCSScope(append([]string{"var"}, csMembers...)...) }

// claim takes name, with as many underscores after it as make it new.
func (scope csScope) claim(name string) string {
	for scope[name] {
		name += "_"
	}
	scope[name] = true
	// No keyword has a capital.
	return when(name == strings.ToLower(name), "@") + name
}

// csPascal spells a field's name as protoc's C# does.
func csPascal(name string) string {
	var b strings.Builder
	capital := true
	for _, r := range name {
		switch {
		case r == '_':
		case capital:
			b.WriteRune(unicode.ToUpper(r))
		default:
			b.WriteRune(r)
		}
		capital = !unicode.IsLetter(r)
	}
	name = b.String()
	return when(name == "" || name[0] <= '9', "_") + name
}

// csString returns a literal in ASCII, since C# ends a line at more than \n.
func csString(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '"' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04X`, unit)
		} else {
			b.WriteRune(rune(unit))
		}
	}
	return `"` + b.String() + `"`
}

// csNames says what each file, type and enum value is called.
type csNames struct {
	namespaces map[string]string                // by a file's path
	scopes     map[string]csScope               // by namespace
	full       map[protoreflect.FullName]string // of types and enum values
}

// addNamespace places f, and keeps types from the names of the namespace's parts.
func (n *csNames) addNamespace(f protoreflect.FileDescriptor, namespace string) {
	var parts []string
	for part := range strings.SplitSeq(namespace, ".") {
		n.scope(strings.Join(parts, "."))[part] = true
		parts = append(parts, csScope{}.claim(part))
	}
	n.namespaces[f.Path()] = strings.Join(parts, ".")
}

func (n *csNames) scope(namespace string) csScope {
	if n.scopes[namespace] == nil {
		n.scopes[namespace] = newCSTypeScope()
	}
	return n.scopes[namespace]
}

// csNamespace returns the namespace that f asks for.
func csNamespace(f protoreflect.FileDescriptor) string {
	if options, ok := f.Options().(*descriptorpb.FileOptions); ok && options.GetCsharpNamespace() != "" {
		return options.GetCsharpNamespace()
	}
	if f.Package() == "" {
		return "Pb"
	}
	parts := strings.Split(string(f.Package()), ".")
	for i, part := range parts {
		parts[i] = csPascal(part)
	}
	return strings.Join(parts, ".")
}

// A container is a file or a message.
type container interface {
	Messages() protoreflect.MessageDescriptors
	Enums() protoreflect.EnumDescriptors
}

// each returns the elements of one of protoreflect's lists.
func each[T any](list interface {
	Len() int
	Get(int) T
},
) []T {
	all := make([]T, list.Len())
	for i := range all {
		all[i] = list.Get(i)
	}
	return all
}

func classesOf(c container) []protoreflect.MessageDescriptor {
	return slices.DeleteFunc(each(c.Messages()), protoreflect.MessageDescriptor.IsMapEntry)
}

func (n *csNames) addTypes(c container, prefix string, scope csScope) {
	for _, d := range classesOf(c) {
		n.full[d.FullName()] = prefix + "." + scope.claim(string(d.Name()))
		n.addTypes(d, n.full[d.FullName()]+".Types", newCSTypeScope())
	}
	for _, d := range each(c.Enums()) {
		n.full[d.FullName()] = prefix + "." + scope.claim(string(d.Name()))
		values := newCSScope()
		for _, v := range each(d.Values()) {
			n.full[v.FullName()] = n.full[d.FullName()] + "." + values.claim(csValueName(v))
		}
	}
}

// csValueName makes Glad of MOOD_GLAD in the enum Mood.
func csValueName(v protoreflect.EnumValueDescriptor) string {
	name := string(v.Name())
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	enum := strings.ReplaceAll(string(v.Parent().Name()), "_", "")
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		if strings.EqualFold(strings.Join(words[:i], ""), enum) {
			return csPascal(strings.Join(words[i:], "_"))
		}
	}
	return csPascal(name)
}

func (n *csNames) of(d protoreflect.Descriptor) string { return n.full[d.FullName()] }

func (n *csNames) short(d protoreflect.Descriptor) string {
	full := n.of(d)
	return full[strings.LastIndex(full, ".")+1:]
}
