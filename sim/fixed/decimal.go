package fixed

import "math/bits"

// MaxText is the most bytes that the text of one number may have.
const MaxText = 256

// A Num is written in ones, and an Angle, which counts turns, in degrees.
const (
	unitNum   = 1
	unitAngle = 360
)

// ParseError is the error for text that is not a number, or does not fit.
type ParseError struct {
	// Text is what was given, cut to MaxText bytes.
	Text string
	// Reason says what is wrong with it.
	Reason string
}

func (e *ParseError) Error() string { return `fixed: "` + e.Text + `" ` + e.Reason }

// Parse returns the number nearest to a decimal such as "12", "-0.35", ".5" or
// "1.5e-3". Every digit counts, and no float is involved. Anything else,
// including spaces and values that do not fit, gives 0 and a [*ParseError].
func Parse(text string) (Num, error) { return parse(text, unitNum) }

// String returns the shortest decimal that [Parse] turns back into a.
func (a Num) String() string { return string(appendShortest(make([]byte, 0, 24), a, unitNum)) }

// Decimal returns a rounded to so many decimal places, from 0 to 32. With 32 it
// is the exact value.
func (a Num) Decimal(places int) string {
	var buffer [32]byte
	digits := buffer[:min(max(places, 0), len(buffer))]
	whole, rest := magnitude(a)>>32, magnitude(a)&uint64(fraction)
	for i := range digits {
		rest *= 10
		digits[i] = '0' + byte(rest>>32)
		rest &= uint64(fraction)
	}
	if rest >= uint64(Half) {
		whole += increment(digits)
	}
	text := make([]byte, 0, 48)
	// What rounds to zero has no sign.
	if a < 0 && (whole != 0 || !allZero(digits)) {
		text = append(text, '-')
	}
	return string(appendDecimal(text, whole, digits))
}

func parse(text string, unit uint64) (Num, error) {
	if len(text) > MaxText {
		return 0, &ParseError{text[:MaxText], "is cut short here; a number has at most 256 bytes"}
	}
	d, ok := scanDecimal(text)
	if !ok {
		return 0, &ParseError{text, "is not a decimal number such as 12, -0.35 or 1.5e-3"}
	}
	m, ok := d.steps(unit)
	// The int64 below Min is let in so that whatever is printed can be read.
	if !ok || m > 1<<63 || m == 1<<63 && !d.negative {
		if unit == unitAngle {
			return 0, &ParseError{text, "is out of range; an angle lies within ±773094113280 degrees"}
		}
		return 0, &ParseError{text, "is out of range; a number lies within ±2147483648"}
	}
	if d.negative {
		m = -m
	}
	return Num(m), nil
}

// decimal is the text of a number, taken apart.
type decimal struct {
	negative        bool
	whole, fraction string
	exponent        int
}

func scanDecimal(text string) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	d.whole, text = cutDigits(text)
	if text != "" && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	if d.whole == "" && d.fraction == "" {
		return d, false
	}
	if text == "" || text[0] != 'e' && text[0] != 'E' {
		return d, text == ""
	}
	negative, text := cutSign(text[1:])
	digits, text := cutDigits(text)
	for i := range len(digits) {
		// This far out, any digits either overflow or round to zero.
		d.exponent = min(d.exponent*10+int(digits[i]-'0'), 2*MaxText)
	}
	if negative {
		d.exponent = -d.exponent
	}
	return d, digits != "" && text == ""
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

// digit returns digit i, counted from the first one written, and 0 beyond
// either end.
func (d *decimal) digit(i int) uint64 {
	switch {
	case i < 0 || i >= len(d.whole)+len(d.fraction):
		return 0
	case i < len(d.whole):
		return uint64(d.whole[i] - '0')
	}
	return uint64(d.fraction[i-len(d.whole)] - '0')
}

// steps returns |d|/unit in steps of 2^-32, rounded, or false if it is too big.
func (d *decimal) steps(unit uint64) (uint64, bool) {
	point := len(d.whole) + d.exponent
	var whole, halfSteps uint64
	for i := range point {
		if whole = whole*10 + d.digit(i); whole > unit<<31 {
			return 0, false
		}
	}
	// Rounding changes only at multiples of 2^-33, and those have 33 decimal
	// places, so later digits cannot matter.
	for i := min(point+33, len(d.whole)+len(d.fraction)) - 1; i >= point; i-- {
		halfSteps = (d.digit(i)<<33 + halfSteps) / 10
	}
	return whole/unit<<32 + shiftRound((whole%unit<<33+halfSteps)/unit, 1), true
}

// appendShortest appends a×unit with just enough digits to be less than half a
// step from it. That takes at most ten.
func appendShortest(text []byte, a Num, unit uint64) []byte {
	if a < 0 {
		text = append(text, '-')
	}
	hi, lo := bits.Mul64(magnitude(a), unit)
	whole, rest := hi<<32|lo>>32, lo&uint64(fraction)
	digits := make([]byte, 0, 10)
	for step := unit; 2*min(rest, uint64(One)-rest) >= step; step *= 10 {
		rest *= 10
		digits = append(digits, '0'+byte(rest>>32))
		rest &= uint64(fraction)
	}
	if rest >= uint64(Half) {
		whole += increment(digits)
	}
	return appendDecimal(text, whole, digits)
}

// increment adds one in the last place, and returns the carry.
func increment(digits []byte) uint64 {
	for i := len(digits) - 1; i >= 0; i-- {
		if digits[i] < '9' {
			digits[i]++
			return 0
		}
		digits[i] = '0'
	}
	return 1
}

func allZero(digits []byte) bool {
	for _, digit := range digits {
		if digit != '0' {
			return false
		}
	}
	return true
}

func appendDecimal(text []byte, whole uint64, digits []byte) []byte {
	place := uint64(1)
	for whole/place >= 10 {
		place *= 10
	}
	for ; place > 0; place /= 10 {
		text = append(text, '0'+byte(whole/place%10))
	}
	if len(digits) == 0 {
		return text
	}
	return append(append(text, '.'), digits...)
}
