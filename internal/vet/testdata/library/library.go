package library

var Calls int32

func Count() { Calls++ } // want global
