package damage

import "example.com/library"

type Factor = float32 // want float

func Reset() { library.Calls = 0 } // want global
