<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.nntrainer">
  <uses-sdk android:minSdkVersion="29" />
</manifest>
