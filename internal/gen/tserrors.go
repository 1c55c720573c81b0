package gen

import (
	"fmt"
	"strings"
)

func writeTSErrors(b *strings.Builder, errors []Error) {
	for _, table := range tables(errors) {
		var names []string
		b.WriteString("\n")
		for _, e := range table {
			fmt.Fprintf(b, "%sexport const %s = { code: 0x%08X, key: %q } as const;\n", lineComment(e.Desc), e.name(), uint32(e.Code), e.Key)
			names = append(names, e.name())
		}
		fmt.Fprintf(b, "export const %s = [%s] as const;\n", table[0].tableName(), strings.Join(names, ", "))
	}
}

// tsReasons returns the system's errors as the SDK wants them.
func tsReasons(s *schema) string {
	var b strings.Builder
	b.WriteString("\n/** Evenstep's own error codes, by the part of their key after `evenstep.`. */\nexport const Codes = {\n")
	for _, e := range s.errors {
		fmt.Fprintf(&b, "  %s: 0x%08X,\n", strings.TrimPrefix(e.Key, systemPackage+"."), uint32(e.Code))
	}
	return b.String() + "} as const;\n"
}
