// Package fixed stands in for the real one.
package fixed

type Num int64

func (a Num) Mul(b Num) Num { return a * b >> 32 }
