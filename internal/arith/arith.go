// Package arith is a small adaptive arithmetic coder for replays' inputs. The
// same calls encode and decode, so a model is written once. It imports nothing,
// and its sums fit 32 bits, so that it is cheap in WebAssembly and easy in
// JavaScript. Its output is part of the format in docs/replays.md.
package arith

const (
	cellBits  = 16
	maxCount  = 60
	maxWeight = 1 << 18
	contexts  = 4
	// Fields that are equal modulo Sets share their weights.
	Sets = 16
)

// A Coder keeps what it has learnt from one run to the next. Its zero value is
// ready for Encode or Decode.
type Coder struct {
	low, high, code uint32
	buf             []byte
	decoding, short bool

	chance [1 << cellBits]int16 // of a 1, in 65536ths, less a half
	count  [1 << cellBits]uint8
	weight [Sets][contexts][4]int32 // in 65536ths, less 0.3; by how often the cell was used
}

// Encode starts a run that is appended to buf.
func (c *Coder) Encode(buf []byte) {
	c.low, c.high, c.buf, c.decoding = 0, 1<<32-1, buf, false
}

// Finish ends the run that Encode started.
func (c *Coder) Finish() []byte {
	return append(c.buf, byte(c.low>>24), byte(c.low>>16), byte(c.low>>8), byte(c.low))
}

// Decode starts reading a run.
func (c *Coder) Decode(run []byte) {
	c.low, c.high, c.buf, c.decoding, c.short = 0, 1<<32-1, run, true, false
	for range 4 {
		c.pull()
	}
}

// Short reports that decoding has gone past the end of the run.
func (c *Coder) Short() bool { return c.short }

// Spent reports that decoding has used exactly the run.
func (c *Coder) Spent() bool { return !c.short && len(c.buf) == 0 }

func (c *Coder) pull() {
	c.code <<= 8
	if len(c.buf) == 0 {
		c.short = true
		return
	}
	c.code |= uint32(c.buf[0])
	c.buf = c.buf[1:]
}

// Mix folds two contexts into one.
func Mix(a, b uint32) uint32 {
	h := (a*0x2F0B4C47 + b + 1) * 0x9E3779B1
	return h ^ h>>15
}

// Bits codes the low n bits of v, which decoding ignores, and returns them.
// field says what they are, and x, y and z are three guesses at what they
// depend on; the coder learns which to believe.
func (c *Coder) Bits(v uint64, n int, field, x, y, z uint32) uint64 {
	keys := [contexts]uint32{Mix(field, 0), Mix(Mix(field, 1), x), Mix(Mix(field, 2), y), Mix(Mix(field, 3), z)}
	weights := &c.weight[field%Sets]
	var got uint64
	for i := n - 1; i >= 0; i-- {
		var cells [contexts]uint32
		var votes [contexts]int32
		var sum int32
		for k, key := range keys {
			cell := Mix(key, uint32(i)<<8|uint32(got&0xFF)) >> (32 - cellBits)
			cells[k], votes[k] = cell, int32(stretch[(int32(c.chance[cell])+1<<15)>>4])
			sum += (weights[k][min(c.count[cell], 3)] + 20000) * votes[k] >> 16
		}
		p := squash(sum)
		bit := c.bit(int32(v>>i&1), uint32(p))
		for k, cell := range cells {
			w := &weights[k][min(c.count[cell], 3)]
			*w = min(max(*w+(votes[k]*(bit<<12-p)+1<<10)>>11, -maxWeight), maxWeight)
			c.chance[cell] += int16((bit*0xFFFF - 1<<15 - int32(c.chance[cell])) / (int32(c.count[cell]) + 2))
			c.count[cell] = min(c.count[cell]+1, maxCount)
		}
		got = got<<1 | uint64(bit)
	}
	return got
}

// Flag is Bits for one bit.
func (c *Coder) Flag(set bool, field, x, y, z uint32) bool {
	var v uint64
	if set {
		v = 1
	}
	return c.Bits(v, 1, field, x, y, z) == 1
}

// bit codes a bit that is 1 with a chance of p in 4096.
func (c *Coder) bit(bit int32, p uint32) int32 {
	middle := c.low + (c.high-c.low)>>12*p
	if c.decoding {
		bit = 0
		if c.code <= middle {
			bit = 1
		}
	}
	if bit == 1 {
		c.high = middle
	} else {
		c.low = middle + 1
	}
	for (c.low^c.high)>>24 == 0 {
		if c.decoding {
			c.pull()
		} else {
			c.buf = append(c.buf, byte(c.low>>24))
		}
		c.low, c.high = c.low<<8, c.high<<8|0xFF
	}
	return bit
}

// logistic is 4096/(1+e^-x), rounded, for x from -8 to 8 in halves.
var logistic = [33]int32{
	1, 2, 4, 6, 10, 17, 27, 45, 74, 120, 194, 311, 488, 747, 1102, 1546, 2048,
	2550, 2994, 3349, 3608, 3785, 3902, 3976, 4022, 4051, 4069, 4079, 4086, 4090, 4092, 4094, 4095,
}

// squash turns log-odds in 256ths into a chance from 1 to 4095.
func squash(x int32) int32 {
	x = min(max(x, -2047), 2047) + 2048
	return (logistic[x>>7]*(128-x&127) + logistic[x>>7+1]*(x&127) + 64) >> 7
}

// stretch[p] is the least x whose squash is at least p.
var stretch = func() (table [4096]int16) {
	x := int32(-2047)
	for p := range int32(len(table)) {
		for squash(x) < p {
			x++
		}
		table[p] = int16(x)
	}
	return table
}()
