package wire

import "sync/atomic"

var schemaVersion atomic.Uint32

// DeclareVersion records that the program links a schema of that version.
// Generated code calls it, from init.
func DeclareVersion(version uint32) {
	for {
		if old := schemaVersion.Load(); old >= version || schemaVersion.CompareAndSwap(old, version) {
			return
		}
	}
}

// SchemaVersion returns the highest version that was declared, or 0. Clients
// and servers state it unless they are configured otherwise.
func SchemaVersion() uint32 { return schemaVersion.Load() }
