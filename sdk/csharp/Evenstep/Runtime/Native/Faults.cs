#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using Evenstep.Proto;

namespace Evenstep.Native
{
    /// <summary>Turns the library's errors into the exceptions that a managed session has.</summary>
    internal static class Faults
    {
        public static Abi.Error Last()
        {
            Abi.evenstep_last_error(out Abi.Error error);
            return error;
        }

        public static void Check(this Abi.Status status)
        {
            if (status == Abi.Status.Ok) return;
            Abi.Error error = Last();
            if (error.Code == 0 && status == Abi.Status.EArgument) throw new ArgumentException(error.Message.Text());
            if (error.Code == 0 && (status == Abi.Status.EState || status == Abi.Status.EHandle)) throw new InvalidOperationException(error.Message.Text());
            throw error.ToException(Errors.Internal);
        }

        /// <summary><paramref name="unnamed"/> stands for a failure that has no code, as of the network.</summary>
        public static EvenstepException ToException(this in Abi.Error error, ErrorCode unnamed)
        {
            var cause = new IOException(error.Message.Text());
            if (error.Code == 0 || error.Status == Abi.Status.EOutcomeUnknown)
            {
                return error.Status switch
                {
                    Abi.Status.EOutcomeUnknown => Errors.OutcomeUnknown.New(cause),
                    Abi.Status.ELimit => Errors.QueueFull.New(cause),
                    Abi.Status.ETimeout => Errors.Timeout.New(cause),
                    _ => unnamed.With("cause", cause.Message),
                };
            }
            var (args, scratch) = (new Dictionary<string, string>(), new ByteBuffer());
            for (int i = 0; i < error.ArgumentCount; i++)
            {
                var argument = scratch.Element<Abi.Argument>(error.Arguments, i);
                args[argument.Name.Text()] = argument.Value.Text();
            }
            return new EvenstepException(new ErrorCode(error.Code, error.Key.Text()), args, cause);
        }
    }
}
