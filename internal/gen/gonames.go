package gen

import (
	"path"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// checkGoNames reports, in the schema's terms, what would otherwise be a
// compiler error in generated code.
func checkGoNames(s *schema, plugin *protogen.Plugin, types map[protoreflect.FullName]*protogen.Message, checked checkSet) error {
	r := &report{dir: s.dir}

	declared := map[protogen.GoIdent]protoreflect.Descriptor{}
	declare := func(name protogen.GoIdent, d protoreflect.Descriptor) {
		if first, taken := declared[name]; taken {
			r.add(positionOf(d), "%s becomes the Go type %s, as does %s at %s; rename one, or move its file to another folder",
				d.FullName(), name.GoName, first.FullName(), r.locate(positionOf(first)))
			return
		}
		declared[name] = d
	}
	declareEnums := func(enums []*protogen.Enum) {
		for _, enum := range enums {
			declare(enum.GoIdent, enum.Desc)
		}
	}
	for _, f := range s.files {
		declareEnums(plugin.FilesByPath[f.Path()].Enums)
		eachMessage(f.Messages(), func(d protoreflect.MessageDescriptor) {
			if !d.IsMapEntry() {
				declare(types[d.FullName()].GoIdent, d)
				declareEnums(types[d.FullName()].Enums)
			}
			if checked[d.FullName()] {
				checkMethodName(r, types[d.FullName()], "WireCheck")
			}
		})
	}
	for _, f := range s.files {
		home := plugin.FilesByPath[f.Path()].GoImportPath
		if d, taken := declared[home.Ident("SchemaVersion")]; taken && s.version != 0 {
			r.add(positionOf(d), "%s would clash with the constant for the schema's version; rename it", d.Name())
		}
		for _, table := range tables(s.errorsOf(f)) {
			declare(home.Ident(table[0].tableName()), table[0].Desc.Parent())
			for _, e := range table {
				declare(home.Ident(e.name()), e.Desc)
			}
		}
	}

	for _, m := range s.messages {
		goType := types[m.desc.FullName()]
		checkMethodName(r, goType, "WireType")
		if m.keyField() != nil {
			checkMethodName(r, goType, "WireKey")
		}
		if m.response == nil {
			continue
		}
		checkMethodName(r, goType, "NewResponse")
		// Across packages, NewResponse could close an import cycle.
		if types[m.response.desc.FullName()].GoIdent.GoImportPath != goType.GoIdent.GoImportPath ||
			path.Dir(m.response.desc.ParentFile().Path()) != path.Dir(m.desc.ParentFile().Path()) {
			r.add(m.response.options["id"], "%s is in another folder or Go package than its request at %s; move it into that file",
				m.response.name(), r.locate(m.options["id"]))
		}
	}
	return r.err()
}

func checkMethodName(r *report, m *protogen.Message, method string) {
	for _, field := range m.Fields {
		name, d := field.GoName, protoreflect.Descriptor(field.Desc)
		if field.Oneof != nil && !field.Oneof.Desc.IsSynthetic() {
			name, d = field.Oneof.GoName, field.Oneof.Desc
		}
		if name == method {
			r.add(positionOf(d), "%s would clash with the Go method %s of %s; rename it", d.Name(), name, localName(m.Desc))
		}
	}
}
