package c_test

import (
	"fmt"
	"strings"

	"github.com/evenstep/evenstep/sdk/c"
)

func Example() {
	for line := range strings.Lines(c.Header) {
		if version, ok := strings.CutPrefix(line, "#define EVENSTEP_ABI_VERSION "); ok {
			fmt.Print(version)
		}
	}
	// Output: 0x00010001u
}
