// Package fixed is the arithmetic of a simulation: Q32.32 numbers, vectors,
// angles, quaternions and transforms that give the same bits on every machine.
//
// Three rules hold throughout. Results are rounded to the nearest value, with
// halves away from zero, so a mirrored scene plays out mirrored. A result that
// does not fit becomes [Max] or [Min]. Every input has a defined result, so
// nothing panics.
//
// The results are frozen bit for bit, because recorded battles depend on them.
// The package computes with integers alone and imports only math/bits.
package fixed
