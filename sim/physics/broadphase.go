package physics

import (
	"slices"

	"github.com/evenstep/evenstep/sim/fixed"
)

// tree finds the bodies near a place. It is a complete binary tree of bounds in
// an array, with the bodies as leaves in Morton order: cheap enough to build
// afresh at every step, so that nothing in it can outlive a rollback.
type tree struct {
	nodes []rect   // node i holds 2i and 2i+1; the leaves are the second half
	keys  []uint64 // by leaf: its Morton code, then its body in the low 16 bits
	leaf  []int32  // by body: its node
}

func (t *tree) build(bodies []entry) {
	n := len(bodies)
	t.keys = t.keys[:0]
	for i, e := range bodies {
		t.keys = append(t.keys, spread(e.Position.X)<<17|spread(e.Position.Y)<<16|uint64(i))
	}
	slices.Sort(t.keys)
	t.nodes = slices.Grow(t.nodes[:0], 2*n)[:2*n]
	t.leaf = slices.Grow(t.leaf[:0], n)[:n]
	for i, key := range t.keys {
		p := bodies[uint16(key)].prism()
		t.nodes[n+i], t.leaf[uint16(key)] = p.bounds(), int32(n+i)
	}
	for i := n - 1; i > 0; i-- {
		t.nodes[i] = t.nodes[2*i].union(t.nodes[2*i+1])
	}
}

// spread returns the top 24 bits of a coordinate, with a zero above each.
func spread(n fixed.Num) uint64 {
	v := uint64(clamp(n, MaxCoordinate)+MaxCoordinate) >> 28
	v = (v | v<<16) & 0x0000ffff0000ffff
	v = (v | v<<8) & 0x00ff00ff00ff00ff
	v = (v | v<<4) & 0x0f0f0f0f0f0f0f0f
	v = (v | v<<2) & 0x3333333333333333
	return (v | v<<1) & 0x5555555555555555
}

func (t *tree) move(body int32, to rect) {
	i := t.leaf[body]
	t.nodes[i] = to
	for i /= 2; i > 0; i /= 2 {
		t.nodes[i] = t.nodes[2*i].union(t.nodes[2*i+1])
	}
}

// find returns in dst the bodies whose bounds meet r. They come in their own
// order, so the shape of the tree decides nothing.
func (t *tree) find(dst []int32, r rect) []int32 {
	dst = t.collect(dst[:0], r, 1)
	slices.Sort(dst)
	return dst
}

func (t *tree) collect(dst []int32, r rect, node int) []int32 {
	switch {
	case node >= len(t.nodes) || !t.nodes[node].meets(r):
		return dst
	case node >= len(t.keys):
		return append(dst, int32(uint16(t.keys[node-len(t.keys)])))
	}
	return t.collect(t.collect(dst, r, 2*node), r, 2*node+1)
}
