package sim

// Masked is a number, such as health or a coordinate, that is not stored as
// itself: the state, its snapshots and its encoding hold a key and the value
// XOR that key, and every Set changes both. The zero value is 0.
//
// That defeats a scanner which searches memory for a value seen on screen. It
// does not stop someone who reads this code: the key lies beside the value and
// follows from the values set so far, as it must for all machines to hash
// alike. The plain value also passes through registers and the stack in use.
//
// It cannot cover the position of a physics body, which the world stores plainly.
//
// Compare the results of Get, never two Masked.
type Masked[T Integer] struct {
	_        [0]T // tells the plan the number's type
	key, box uint64
}

// Get returns the number.
func (m Masked[T]) Get() T { return T(m.key ^ m.box) }

// Set stores v under a new key.
func (m *Masked[T]) Set(v T) {
	r := NewRand(m.key + m.box<<1)
	// With a bit set in each byte of the key, no byte of v is stored as itself.
	m.key = r.Uint64() | 0x0101010101010101
	m.box = m.key ^ uint64(v)
}
