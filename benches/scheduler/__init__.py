"""The real-time scheduler beside Netty's wheel, the JDK's executor and a bare sleep."""
