package gen

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// A tsMessage is what protoc-gen-es named a message's type and its schema.
type tsMessage struct{ typeName, schemaName string }

// The names are read from the plugin's output because it escapes those that
// clash with JavaScript's, or with each other, by rules of its own.
var tsDeclaration = regexp.MustCompile(`(?m)^export (?:type (\S+) = Message\S*<"([\w.]+)">|const (\S+): GenMessage\S*<([\w$]+))`)

func readTSNames(source string, names map[protoreflect.FullName]tsMessage) {
	byType := map[string]protoreflect.FullName{}
	for _, match := range tsDeclaration.FindAllStringSubmatch(source, -1) {
		if typeName := match[1]; typeName != "" {
			byType[typeName] = protoreflect.FullName(match[2])
		} else {
			names[byType[match[4]]] = tsMessage{typeName: match[4], schemaName: match[3]}
		}
	}
}

// generateTypeScript returns the TypeScript files for the output folder out.
func generateTypeScript(ctx context.Context, s *schema, out string) (fileSet, error) {
	program, err := findESPlugin(out)
	if err != nil {
		return nil, err
	}
	req, err := s.pluginRequest()
	if err != nil {
		return nil, err
	}
	generated, err := runESPlugin(ctx, program, req)
	if err != nil {
		return nil, err
	}

	files := fileSet{}
	names := map[protoreflect.FullName]tsMessage{}
	for _, name := range slices.Sorted(maps.Keys(generated)) {
		readTSNames(generated[name], names)
		if err := files.add(s.outputName(name), generated[name]); err != nil {
			return nil, err
		}
	}
	for _, m := range s.messages {
		if _, ok := names[m.desc.FullName()]; !ok {
			return nil, fmt.Errorf("%s wrote no schema for %s, so it is a version that gen cannot use; run %s", program, m.name(), esInstall)
		}
	}
	for _, f := range s.files {
		if err := files.add(s.outputStem(f)+"_evenstep.ts", tsDefinitions(s, f, names)); err != nil {
			return nil, err
		}
	}
	if s.system && len(s.errors) > 0 {
		return files, files.add("reasons_evenstep.ts", tsReasons(s))
	}
	return files, nil
}

// A response has no definition of its own: its request names it.
var tsDefiners = map[wire.Kind]string{
	wire.Request: "defineRequest",
	wire.Notify:  "defineNotify",
	wire.Sync:    "defineView",
}

// tsDefinitions returns the module that gives f's messages their ids. It also
// passes on all of protoc-gen-es's module, so that a game needs one import.
func tsDefinitions(s *schema, f protoreflect.FileDescriptor, names map[protoreflect.FullName]tsMessage) string {
	sdk := "@evenstep/client"
	if s.system {
		sdk = "../message.js"
	}
	imports := map[string][]string{}
	importSchema := func(m *message) string {
		from, name := tsModule(m.desc.ParentFile()), names[m.desc.FullName()].schemaName
		imports[from] = append(imports[from], name)
		return name
	}

	var definers []string
	var body strings.Builder
	for _, m := range s.messagesOf(f) {
		definer, ok := tsDefiners[m.id.Kind()]
		if !ok {
			continue
		}
		definers = append(definers, definer)
		args := []string{m.id.String(), importSchema(m)}
		if m.response != nil {
			args = append(args, importSchema(m.response))
		}
		if options := tsOptions(m); options != "" {
			args = append(args, options)
		}
		name := names[m.desc.FullName()].typeName
		body.WriteString("\n" + when(m.until != "", "/** @deprecated It works until "+m.until+". */\n"))
		fmt.Fprintf(&body, "export const %s = %s(%s);\n", name, definer, strings.Join(args, ", "))
		// The constant hides the type that `export *` would have passed on.
		fmt.Fprintf(&body, "export type %s = import(%q).%[1]s;\n", name, tsModule(f))
	}

	if s.version != 0 {
		// In every module, since a game need not import them all.
		definers = append(definers, "declareVersion")
		fmt.Fprintf(&body, "\ndeclareVersion(%d);\n", s.version)
	}
	if !s.system {
		writeTSErrors(&body, s.errorsOf(f))
	}

	var b strings.Builder
	fmt.Fprintf(&b, "// source: %s\n/* eslint-disable */\n\n", f.Path())
	if len(definers) > 0 {
		slices.Sort(definers)
		fmt.Fprintf(&b, "import { %s } from %q;\n", strings.Join(slices.Compact(definers), ", "), sdk)
		for _, from := range slices.Sorted(maps.Keys(imports)) {
			fmt.Fprintf(&b, "import { %s } from %q;\n", strings.Join(imports[from], ", "), from)
		}
		b.WriteString("\n")
	}
	fmt.Fprintf(&b, "export * from %q;\n%s", tsModule(f), body.String())
	return b.String()
}

// tsModule names f's messages from within its folder, which a request and its
// response always share.
func tsModule(f protoreflect.FileDescriptor) string {
	return "./" + strings.TrimSuffix(path.Base(f.Path()), ".proto") + "_pb.js"
}

var tsCompressions = map[wire.Compression]string{
	wire.CompressFrom64: "from64",
	wire.CompressNever:  "never",
}

var tsDirections = map[wire.Direction]string{wire.ToServer: "toServer", wire.ToClient: "toClient"}

func tsOptions(m *message) string {
	var options []string
	if m.class != wire.Control {
		options = append(options, fmt.Sprintf("class: %q", strings.ToLower(classNames[m.class])))
	}
	if m.json {
		options = append(options, `codec: "json"`)
	}
	if m.keyless() {
		options = append(options, "keyless: true")
	} else if key := m.keyField(); key != nil {
		options = append(options, fmt.Sprintf("key: %q", tsProperty(key)))
	}
	if name, ok := tsCompressions[m.compression]; ok {
		options = append(options, fmt.Sprintf("compression: %q", name))
	}
	if m.sealed {
		options = append(options, "sealed: true")
	}
	if m.response != nil && m.response.sealed {
		options = append(options, "responseSealed: true")
	}
	if m.since != 0 {
		options = append(options, fmt.Sprintf("since: %d", m.since))
	}
	if name, ok := tsDirections[m.direction]; ok && m.id.Kind() == wire.Notify {
		options = append(options, fmt.Sprintf("direction: %q", name))
	}
	if m.idempotent {
		options = append(options, "idempotent: true")
	}
	if len(options) == 0 {
		return ""
	}
	return "{ " + strings.Join(options, ", ") + " }"
}

// tsProperty returns what @bufbuild/protobuf calls the field's localName.
// It is not the JSON name, which a schema may override.
func tsProperty(field protoreflect.FieldDescriptor) string {
	words := strings.Split(string(field.Name()), "_")
	name := words[0]
	for _, word := range words[1:] {
		if word != "" {
			name += strings.ToUpper(word[:1]) + word[1:]
		}
	}
	switch name {
	case "constructor", "toString", "toJSON", "valueOf":
		return name + "$"
	}
	return name
}
