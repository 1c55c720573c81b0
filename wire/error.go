package wire

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Code identifies an error: module<<24 | type<<16 | number.
type Code uint32

// An ErrorType says whose fault an error is.
type ErrorType uint8

// The types of error.
const (
	Argument ErrorType = 1 // the message was wrong
	Logic    ErrorType = 2 // the game's rules or state forbid it
	System   ErrorType = 3 // the server or the network failed; it may work later
)

// Module returns the part of the game that the error belongs to.
func (c Code) Module() uint8 { return uint8(c >> 24) }

// Type returns the type of the error.
func (c Code) Type() ErrorType { return ErrorType(c >> 16) }

// An Error is what a player's client is told. It carries a text key and
// arguments, never a sentence, so that the client can localise it.
// Treat it as immutable.
type Error struct {
	Code Code
	Key  string
	Args map[string]string
}

// NewError returns an error for a handler to return. Declare each one once, in
// a package variable.
func NewError(module uint8, t ErrorType, number uint16, key string) *Error {
	return &Error{Code: Code(module)<<24 | Code(t)<<16 | Code(number), Key: key}
}

// With returns a copy of e that has one more argument.
func (e *Error) With(name string, value any) *Error {
	args := make(map[string]string, len(e.Args)+1)
	maps.Copy(args, e.Args)
	args[name] = strings.ToValidUTF8(fmt.Sprint(value), "\uFFFD")
	return &Error{Code: e.Code, Key: e.Key, Args: args}
}

// Is makes errors.Is compare codes, so that a received error matches the
// declared one.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	return ok && t != nil && t.Code == e.Code
}

// Error returns the key, the code and the arguments, for logs.
func (e *Error) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s (0x%08X)", e.Key, uint32(e.Code))
	for _, name := range slices.Sorted(maps.Keys(e.Args)) {
		fmt.Fprintf(&b, " %s=%q", name, e.Args[name])
	}
	return b.String()
}
