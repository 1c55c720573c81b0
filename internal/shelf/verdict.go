package shelf

import (
	"encoding/json"
	"fmt"
)

// VerdictFormat is the field "format" of a verdict's file.
const VerdictFormat = 1

// VerdictFile returns the file of a replay.Verdict.
func VerdictFile(verdict any) []byte {
	fields, _ := json.Marshal(verdict) // strings and integers cannot fail
	return fmt.Appendf(nil, "{\"format\":%d,%s\n", VerdictFormat, fields[1:])
}
