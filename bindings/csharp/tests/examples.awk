# Turns each C# block of a page into a test, which must print what its "// Prints: " comments say.
BEGIN { print "#pragma warning disable CS1998 // Not every example awaits.\nstatic class ExampleTests\n{" }
/^```csharp$/ {
    printf "public static void Line%d() => Prints(async () =>\n{\n#line %d \"%s\"\n", FNR, FNR + 1, FILENAME
    inside = 1; expected = ""; examples++; next
}
inside && /^```$/ { print "#line default\n}, \"" expected "\");"; inside = 0 }
inside && match($0, /\/\/ Prints: /) { expected = expected substr($0, RSTART + RLENGTH) "\\n" }
inside { print(/^using [A-Za-z.]+;$/ ? "" : $0) }
END { print(examples ? "}" : "#error The page has no examples.") }
