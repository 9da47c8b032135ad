using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

// The binding's declarations, against timewheel.h as the C compiler sees it.
static class HeaderTests
{
    const BindingFlags Statics = BindingFlags.Public | BindingFlags.Static;
    static readonly Type[] Types = typeof(Wheel).Assembly.GetTypes();
    static readonly Type Native = Types.Single(type => type.Name == "Native");

    public static void ConstantsAndLayoutsMatch()
    {
        var claims = Native.GetFields(Statics).Select(field => $"{field.Name} == {field.GetRawConstantValue()}").ToList();
        Type[] structs = [.. Types.Where(type => type.IsValueType && type.Name.StartsWith("tw_"))];
        True(claims.Count > 0 && structs.Length > 0);
        foreach (Type type in structs)
        {
            claims.Add($"sizeof({type.Name}) == {Marshal.SizeOf(type)}");
            foreach (FieldInfo field in type.GetFields())
            {
                claims.Add($"offsetof({type.Name}, {field.Name}) == {Marshal.OffsetOf(type, field.Name)}");
                claims.Add($"sizeof((({type.Name} *)0)->{field.Name}) == {Marshal.SizeOf(field.FieldType)}");
            }
        }
        Compile(["-fsyntax-only"], string.Concat(claims.Select(claim => $"_Static_assert({claim}, \"{claim}\");\n")));
    }

    public static void FunctionsAndCallbacksMatch()
    {
        string header = Compile(["-E", "-P"], "");
        MethodInfo[] functions = Native.GetMethods(Statics);
        Type[] callbacks = [.. Types.Where(type => type.IsSubclassOf(typeof(Delegate)) && type.Name.StartsWith("tw_"))];
        True(functions.Length > 0 && callbacks.Length > 0);
        foreach (MethodInfo function in functions)
        {
            Marshal.Prelink(function);
            MatchSignature(header, function.Name, function);
        }
        foreach (Type callback in callbacks) MatchSignature(header, $@"\(\*{callback.Name}\)", callback.GetMethod("Invoke")!);
    }

    static void MatchSignature(string header, string name, MethodInfo method)
    {
        string parameters = string.Join(@",\s*", method.GetParameters().Select(it => Pattern(it.ParameterType) + @"\w+"));
        string pattern = $@"\b{Pattern(method.ReturnType)}{name}\(\s*{(parameters == "" ? "void" : parameters)}\s*\);";
        True(Regex.IsMatch(Regex.Replace(header, @"\b(const|struct)\s+", ""), pattern), $"the header declares {pattern}");
    }

    // The C types that a C# type may stand for.
    static string Pattern(Type type) => type.IsByRef ? Pattern(type.GetElementType()!) + @"\*\s*" : type.Name switch
    {
        "Void" => "void",
        "Int32" => "(int32_t|tw_status)",
        "UInt32" => "uint32_t",
        "Int64" => "tw_time",
        "UInt64" => "(uint64_t|tw_id)",
        "UIntPtr" => "size_t",
        "IntPtr" => @"(\w+\s*\*|tw_callback)",
        "SchedulerHandle" => @"tw_scheduler\s*\*",
        string other => other,
    } + @"\s*";

    static string Compile(string[] options, string source)
    {
        string[] compiler = (Environment.GetEnvironmentVariable("CC") ?? "cc").Split(' ', StringSplitOptions.RemoveEmptyEntries);
        var (status, output, errors) = Execute(compiler[0], [.. compiler[1..], .. options, "-include", Program.Header, "-xc", "-"], source);
        True(status == 0, errors);
        return output;
    }
}
