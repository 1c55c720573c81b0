package world

import "google.golang.org/protobuf/proto"

// SaveAndRestore returns what a move of that world would run, given those hooks.
func SaveAndRestore[T any, S proto.Message, PT State[T, S]](state *T, c Config[T, S]) (func() ([]byte, error), func([]byte) error) {
	h := &hooks[T, S, PT]{c, PT(state).world().kind}
	return func() ([]byte, error) { return h.save(state) }, func(data []byte) error { return h.restore(state, data) }
}

// OwnerAndWeight returns what SetOwner and SetPriority set.
func OwnerAndWeight[S proto.Message](e *Entity[S]) (owner uint64, weight float64) {
	if e.core.Owner != nil {
		owner = e.core.Owner.ID
	}
	return owner, float64(e.core.Priority)
}
