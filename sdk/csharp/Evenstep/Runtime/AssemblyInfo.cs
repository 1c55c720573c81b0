using System.Runtime.CompilerServices;

[assembly: InternalsVisibleTo("Evenstep.Tests")]
