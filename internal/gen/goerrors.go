package gen

import (
	"fmt"
	"go/format"
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

var errorTypeNames = [...]string{wire.Argument: "Argument", wire.Logic: "Logic", wire.System: "System"}

// tables splits errors, which are in source order, by their enums.
func tables(errors []Error) [][]Error {
	var split [][]Error
	for i, e := range errors {
		if i == 0 || e.Desc.Parent() != errors[i-1].Desc.Parent() {
			split = append(split, nil)
		}
		split[len(split)-1] = append(split[len(split)-1], e)
	}
	return split
}

// tableName returns what the list of all the errors of e's table is called.
func (e Error) tableName() string {
	name := strings.ReplaceAll(localName(e.Desc.Parent()), ".", "_")
	return strings.ToUpper(name[:1]) + name[1:] + "Table"
}

// commentOf returns the lines of the comments before and after d.
func commentOf(d protoreflect.Descriptor) []string {
	at := d.ParentFile().SourceLocations().ByDescriptor(d)
	var lines []string
	for line := range strings.Lines(at.LeadingComments + "\n" + at.TrailingComments) {
		// JavaScript also ends a line at a line or paragraph separator.
		if line = strings.Join(strings.Fields(line), " "); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func lineComment(d protoreflect.Descriptor) string {
	var b strings.Builder
	for _, line := range commentOf(d) {
		b.WriteString("// " + line + "\n")
	}
	return b.String()
}

// goErrorTable declares one table's errors. qualify names things of package wire.
func goErrorTable(table []Error, qualify func(string) string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n%svar (\n", lineComment(table[0].Desc.Parent()))
	for _, e := range table {
		fmt.Fprintf(&b, "%s%s = %s(%d, %s, %d, %q)\n", lineComment(e.Desc), e.name(),
			qualify("NewError"), e.Code.Module(), qualify(errorTypeNames[e.Code.Type()]), uint16(e.Code), e.Key)
	}
	return b.String() + ")\n"
}

func writeGoErrors(g *protogen.GeneratedFile, errors []Error) {
	for _, table := range tables(errors) {
		g.P(goErrorTable(table, func(name string) string { return g.QualifiedGoIdent(wirePackage.Ident(name)) }))
		g.P("// ", table[0].tableName(), " lists the errors above, for checking that each has a text.")
		g.P("var ", table[0].tableName(), " = []*", wirePackage.Ident("Error"), "{")
		for _, e := range table {
			g.P(e.name(), ",")
		}
		g.P("}")
	}
}

// generateReasons returns the system's errors as a file of package wire itself,
// which can import no generated package.
func generateReasons(s *schema) (fileSet, error) {
	source := "\npackage wire\n"
	for _, table := range tables(s.errors) {
		source += goErrorTable(table, func(name string) string { return name })
	}
	formatted, err := format.Source([]byte(source))
	if err != nil {
		return nil, fmt.Errorf("generating the system's errors: %w", err)
	}
	files := fileSet{}
	return files, files.add("reasons.go", "\n"+string(formatted))
}

// withoutReasons drops the system's files that hold only error tables, whose
// enums no program needs.
func (s *schema) withoutReasons() *schema {
	rest := *s
	rest.files = slices.DeleteFunc(slices.Clone(s.files), func(f protoreflect.FileDescriptor) bool {
		return s.system && f.Messages().Len() == 0 && len(s.errorsOf(f)) > 0
	})
	return &rest
}
