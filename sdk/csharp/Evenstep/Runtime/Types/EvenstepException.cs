#nullable enable
using System;
using System.Collections.Generic;
using System.Text;

namespace Evenstep
{
    public enum ErrorType { Argument = 1, Logic, System }

    /// <summary>One row of an error table.</summary>
    public sealed class ErrorCode
    {
        public ErrorCode(uint code, string key) => (Code, Key) = (code, key);

        public uint Code { get; }
        public string Key { get; }

        public override string ToString() => Key;

        internal EvenstepException New(Exception? cause = null) => new EvenstepException(this, null, cause);

        internal EvenstepException With(string name, object value, Exception? cause = null) =>
            new EvenstepException(this, new Dictionary<string, string> { [name] = value.ToString() ?? "" }, cause);
    }

    /// <summary>A refusal or failure, with a code, the key of a text and that text's arguments.</summary>
    public sealed class EvenstepException : Exception
    {
        public EvenstepException(ErrorCode error, IReadOnlyDictionary<string, string>? args = null, Exception? cause = null)
            : base(Describe(error.Key, args), cause)
        {
            (Code, Key, Args) = (error.Code, error.Key, args ?? new Dictionary<string, string>());
        }

        public uint Code { get; }
        public string Key { get; }
        public IReadOnlyDictionary<string, string> Args { get; }
        public ErrorType Type => (ErrorType)(Code >> 16 & 0xFF);

        /// <summary>Compares codes, since a server may give an error a key of its own.</summary>
        public bool Is(ErrorCode error) => Code == error.Code;

        internal static EvenstepException From(Sys.Error error) =>
            new EvenstepException(new ErrorCode(error.Code, error.Key), new Dictionary<string, string>(error.Args));

        /// <summary>Reads the body of a message with the error mark.</summary>
        internal static EvenstepException Parse(ReadOnlySpan<byte> body)
        {
            var error = new Sys.Error();
            try { error.Parse(body); }
            catch (FormatException cause) { return Errors.BadBody.New(cause); }
            return From(error);
        }

        internal Sys.Error ToWire()
        {
            var error = new Sys.Error { Code = Code, Key = Key };
            foreach (var arg in Args) error.Args[arg.Key] = arg.Value;
            return error;
        }

        private static string Describe(string key, IReadOnlyDictionary<string, string>? args)
        {
            if (args == null) return key;
            var text = new StringBuilder(key);
            foreach (var arg in args) text.Append(' ').Append(arg.Key).Append('=').Append(arg.Value);
            return text.ToString();
        }
    }
}
