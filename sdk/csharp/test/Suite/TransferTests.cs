using System;
using System.IO;
using System.Linq;
using System.Security.Cryptography;
using System.Threading;
using System.Threading.Tasks;
using Tsfixture;
using static Evenstep.Tests.Check;
using File = Tsfixture.File;

namespace Evenstep.Tests
{
    internal static class TransferTests
    {
        public static void UploadsTakeTurnsSkipAPrefixAndSurviveACut()
        {
            var proxy = new Proxy();
            Rig rig = new Rig(port: proxy.Port).Connect();
            var files = new (int Size, int Prefix)[] { (1_500_000, 0), (0, 0), (1, 0), (700_000, 600_000), (5000, 5000), (20_000, 0) };
            int stored = 0;
            bool cut = false;
            rig.Client.On(Stored.WireType, (result, _) =>
            {
                Equal(Sum(Content(int.Parse(result.Name))), Hex(result.Sha256.Span), result.Name);
                stored++;
            });
            void Progress(long received)
            {
                if (!cut && received > 100_000) proxy.Cut();
                cut |= received > 100_000;
            }
            rig.Run(Task.WhenAll(files.Select(file =>
                rig.Client.Transfer(new File { Name = $"{file.Size}", Prefix = (uint)file.Prefix }, new MemoryStream(Content(file.Size)), progress: Progress))));
            rig.Until(() => stored == files.Length);
            Equal("Connecting, Connected, Resuming, Connected", rig.Story);
        }

        public static void AnUploadFailsWithItsReason()
        {
            Rig rig = new Rig().Connect();
            Task Upload(File file, byte[] bytes) => rig.Client.Transfer(file, new MemoryStream(bytes));
            Equal("fixture.asked", Throws<EvenstepException>(() => rig.Run(Upload(new File { Name = "fail" }, new byte[10]))).Key);
            Fails(Errors.TransferCorrupt, () => rig.Run(Upload(new File { Prefix = 5 }, new byte[10])));
            string told = "";
            rig.Client.On(Stored.WireType, (result, _) => told = result.Error);
            var cancel = new CancellationTokenSource();
            Throws<OperationCanceledException>(() => rig.Run(rig.Client.Transfer(new File(), new MemoryStream(new byte[4 << 20]), cancel.Token, _ => cancel.Cancel())));
            rig.Until(() => told == Errors.TransferCancelled.Key);
            Task interrupted = Upload(new File(), new byte[10]);
            rig.Client.Close();
            Fails(Errors.TransferInterrupted, () => rig.Run(interrupted));
        }

        public static void ADownloadSurvivesACutAndResumesFromAPrefix()
        {
            var proxy = new Proxy();
            Rig rig = new Rig("ws", proxy.Port).Connect();
            foreach (var (size, had) in new[] { (1_500_000, 0), (0, 0), (700_000, 600_000), (9, 9) })
            {
                var part = new MemoryStream();
                part.Write(Content(had), 0, had);
                part.Position = 0;
                rig.Client.OnBulk(File.WireType, (_, download) => download.CopyTo(part, part));
                var fetched = rig.Client.Call(new FetchReq { Size = (uint)size });
                rig.Until(() => part.Length >= size / 10);
                if (size > 1_000_000) proxy.Cut();
                Equal("", rig.Run(fetched).Error);
                Equal(Sum(Content(size)), Sum(part.ToArray()));
            }
            Equal("Connecting, Connected, Resuming, Connected", rig.Story);
        }

        public static void TheServerHearsHowADownloadEnded()
        {
            Rig rig = new Rig().Connect();
            string Fetch(Func<Download, Task> handler)
            {
                using (rig.Client.OnBulk(File.WireType, (_, download) => handler(download))) return rig.Run(rig.Client.Call(new FetchReq { Size = 50_000 })).Error;
            }
            Equal("", Fetch(async download => Equal(Sum(Content(50_000)), Sum(await download.ReadAll()))));
            Equal("", Fetch(_ => Task.CompletedTask));
            Equal("evenstep.too_large", Fetch(download => download.ReadAll(49_999)));
            Equal("evenstep.transfer_corrupt", Fetch(download => download.CopyTo(Stream.Null, new MemoryStream(new byte[10]))));
            Equal("inn.full", Fetch(_ => throw new EvenstepException(InnErrorTable.InnFull)));
            Equal("evenstep.internal", Fetch(_ => throw new IOException()));
            Equal(1, rig.Failures.RemoveAll(error => error is IOException));
            Equal("evenstep.unknown_message", rig.Run(rig.Client.Call(new FetchReq())).Error);
        }

        /// <summary>The server has the twin of this formula.</summary>
        private static byte[] Content(int size) => Enumerable.Range(0, size).Select(i => (byte)(i % 251 + (i >> 12))).ToArray();

        private static string Sum(byte[] bytes) => Hex(SHA256.Create().ComputeHash(bytes));
    }
}
