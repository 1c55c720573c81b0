package shelf

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/evenstep/evenstep/internal/wholefile"
)

// The suffixes of a store's files, and the subfolder of its modules.
const (
	Replay  = ".replay"
	Verdict = ".verdict.json"
	Result  = ".result.json"
	Part    = ".part"
	Draft   = wholefile.Draft
	Modules = "modules"
)

// MaxID is the longest id, in bytes. Escaped, it still fits a file's name.
const MaxID = 80

// Name returns the name of an id's file.
func Name(id, suffix string) (string, error) {
	if id == "" || len(id) > MaxID {
		return "", fmt.Errorf("a replay's id has 1 to %d bytes, not %d", MaxID, len(id))
	}
	var name []byte
	for i, c := range []byte(id) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-' && i > 0 {
			name = append(name, c)
		} else {
			name = fmt.Appendf(name, "%%%02X", c)
		}
	}
	return string(name) + suffix, nil
}

// ID undoes Name. It reports false for a name that Name does not give.
func ID(name, suffix string) (string, bool) {
	id, _ := url.PathUnescape(strings.TrimSuffix(name, suffix))
	again, err := Name(id, suffix)
	return id, err == nil && again == name
}

// Module returns the name of a module's file.
func Module(hash [32]byte) string { return Modules + "/" + hex.EncodeToString(hash[:]) + ".wasm" }

// IsModule reports whether name is in the modules' subfolder.
func IsModule(name string) bool { return strings.HasPrefix(name, Modules+"/") }

// CheckName refuses a name that could leave the store.
func CheckName(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`) || !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a name within the store", name)
	}
	return nil
}
