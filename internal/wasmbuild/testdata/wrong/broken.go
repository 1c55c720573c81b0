//go:build broken

package wrong

var Broken = missing
